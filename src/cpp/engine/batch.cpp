#include "engine/batch.h"

#include <algorithm>

namespace safeio {

BatchDraft::BatchDraft(const Pipeline& pipeline) : pipeline_(pipeline) {
  for (const ColumnSpec& column : pipeline.columns())
    row_bytes_.push_back(column.form.unit_bytes());
  buffers_.resize(row_bytes_.size());
}

void BatchDraft::open() {
  rows_.resize(pipeline_.batch_size());
  for (size_t number = 0; number < buffers_.size(); ++number) {
    if (const auto& pool = pipeline_.columns()[number].pool) buffers_[number] = pool->acquire();
  }
}

void BatchDraft::copy_row(size_t from, size_t to) {
  if (from == to) return;
  rows_[to] = rows_[from];
  for (size_t number = 0; number < buffers_.size(); ++number) {
    if (buffers_[number]) std::memcpy(place(number, to), place(number, from), row_bytes_[number]);
  }
}

void BatchDraft::close(size_t rows, Batch& batch) {
  for (size_t number = 0; number < buffers_.size(); ++number) {
    const Field& form = pipeline_.columns()[number].form;
    Column column = buffers_[number] ? Column{std::move(buffers_[number]), form.dtype, form.shape}
                                     : pad_ragged(number, rows);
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

Column BatchDraft::pad_ragged(size_t number, size_t rows) const {
  const ColumnSpec& spec = pipeline_.columns()[number];
  size_t longest = 0;
  const auto size = [&](size_t i) {
    return rows_[i].ragged[number].size() + rows_[i].deferred[number].size;
  };
  for (size_t i = 0; i < rows; ++i) longest = std::max(longest, size(i));
  Column column{spec.ragged_pool->acquire(rows * longest), spec.form.dtype, spec.form.shape};
  for (size_t i = 0; i < rows; ++i) {
    uint8_t* to = column.buffer.get() + i * longest;
    std::ranges::copy(rows_[i].ragged[number], to);
    if (const Deferred& deferred = rows_[i].deferred[number]; deferred.fetch) deferred.fetch(to);
    std::fill(to + size(i), to + longest, 0);
  }
  const Output* output = spec.output ? &pipeline_.recipe()->outputs[*spec.output] : nullptr;
  if (output != nullptr && has_pixels(output->role)) {
    column.shape = pipeline_.shape_of(*output, rows_[0].sizes[output->branch]);
    return column;
  }
  const size_t unit = std::max<size_t>(row_bytes_[number], 1);
  column.shape[0] = static_cast<int64_t>(longest / unit);
  for (size_t i = 0; i < rows; ++i) {
    column.lengths.push_back(static_cast<int64_t>(size(i) / unit));
  }
  return column;
}

}  // namespace safeio
