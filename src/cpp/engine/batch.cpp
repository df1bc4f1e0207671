#include "engine/batch.h"

#include <algorithm>

namespace safeio {

BatchDraft::BatchDraft(const Pipeline& pipeline) : pipeline_(pipeline) {
  for (const Field& field : pipeline.fields()) row_bytes_.push_back(field.unit_bytes());
  buffers_.resize(row_bytes_.size());
}

void BatchDraft::open() {
  rows_.resize(pipeline_.batch_size());
  for (size_t field = 0; field < buffers_.size(); ++field) {
    if (BufferPool* pool = pipeline_.pool(field)) buffers_[field] = pool->acquire();
  }
}

void BatchDraft::copy_row(size_t from, size_t to) {
  if (from == to) return;
  rows_[to] = rows_[from];
  for (size_t field = 0; field < buffers_.size(); ++field) {
    if (buffers_[field]) std::memcpy(place(field, to), place(field, from), row_bytes_[field]);
  }
}

void BatchDraft::close(size_t rows, Batch& batch) {
  for (size_t field = 0; field < buffers_.size(); ++field) {
    const Field& spec = pipeline_.fields()[field];
    Column column = buffers_[field] ? Column{std::move(buffers_[field]), spec.dtype, spec.shape}
                                    : pad_ragged(field, rows);
    column.shape.insert(column.shape.begin(), static_cast<int64_t>(rows));
    batch.columns.push_back(std::move(column));
  }
  batch.positions.resize(rows);
  batch.ids.resize(rows);
  for (size_t i = 0; i < rows; ++i) {
    batch.positions[i] = rows_[i].position;
    batch.ids[i] = rows_[i].id;
  }
}

Column BatchDraft::pad_ragged(size_t field, size_t rows) const {
  const Field& spec = pipeline_.fields()[field];
  size_t longest = 0;
  const auto size = [&](size_t i) {
    return rows_[i].ragged[field].size() + rows_[i].deferred[field].size;
  };
  for (size_t i = 0; i < rows; ++i) longest = std::max(longest, size(i));
  Column column{pipeline_.ragged_pool(field).acquire(rows * longest), spec.dtype, spec.shape};
  for (size_t i = 0; i < rows; ++i) {
    uint8_t* to = column.buffer.get() + i * longest;
    std::ranges::copy(rows_[i].ragged[field], to);
    if (const Deferred& deferred = rows_[i].deferred[field]; deferred.fetch) deferred.fetch(to);
    std::fill(to + size(i), to + longest, 0);
  }
  if (field == 0 && pipeline_.images() != nullptr) {
    column.shape = pipeline_.image_shape(rows_[0].image_size);
    return column;
  }
  const size_t unit = std::max<size_t>(row_bytes_[field], 1);
  column.shape[0] = static_cast<int64_t>(longest / unit);
  for (size_t i = 0; i < rows; ++i) {
    column.lengths.push_back(static_cast<int64_t>(size(i) / unit));
  }
  return column;
}

}  // namespace safeio
