#include "engine/batch.h"

#include <algorithm>

#include "engine/widening.h"
#include "image/kernels/widen.h"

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

Column BatchDraft::pad_images(size_t number, size_t rows) const {
  const ColumnSpec& spec = pipeline_.columns()[number];
  const Recipe& recipe = *pipeline_.recipe();
  const Output& output = recipe.outputs[*spec.output];
  const int scale = pipeline_.input_of(output).scale, multiple = std::max(recipe.pad_to, 1);
  const auto size_of = [&](size_t row, int step) {
    const auto up = [=](int side) { return (side + step - 1) / step * step * scale; };
    return Size{up(rows_[row].sizes[output.branch].width),
                up(rows_[row].sizes[output.branch].height)};
  };
  Size canvas;
  for (size_t i = 0; i < rows; ++i) {
    const Size size = size_of(i, multiple);
    canvas = {std::max(canvas.width, size.width), std::max(canvas.height, size.height)};
  }
  const Field form{.dtype = spec.form.dtype, .shape = pipeline_.shape_of(output, canvas)};
  const size_t bytes = form.unit_bytes();
  const bool planar = output.role == Role::Image && !output.format.channels_last;
  const size_t planes = planar ? form.shape[0] : 1, pixel = bytes / canvas.area() / planes;
  Column column{spec.ragged_pool->acquire(rows * bytes), form.dtype, form.shape};
  const bool widens = widens_late(recipe, output, pipeline_.input_of(output));
  Scratch scratch;
  for (size_t i = 0; i < rows; ++i) {
    const Size size = size_of(i, 1);
    if (recipe.pad_to > 0) column.lengths.insert(column.lengths.end(), {size.height, size.width});
    const uint8_t* from = rows_[i].ragged[number].data();
    uint8_t* to = column.buffer.get() + i * bytes;
    if (widens) {
      widen_planes(from, static_cast<int>(planes), size, output.format.values, canvas,
                   reinterpret_cast<float*>(to), scratch);
      continue;
    }
    for (size_t line = 0; line < planes * canvas.height; ++line, to += canvas.width * pixel) {
      const size_t own = line % canvas.height < size_t(size.height) ? size.width * pixel : 0;
      std::fill(std::copy_n(from, own, to), to + canvas.width * pixel, 0);
      from += own;
    }
  }
  return column;
}

Column BatchDraft::pad_ragged(size_t number, size_t rows) const {
  const ColumnSpec& spec = pipeline_.columns()[number];
  if (spec.output && has_pixels(pipeline_.recipe()->outputs[*spec.output].role))
    return pad_images(number, rows);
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
  const size_t unit = std::max<size_t>(row_bytes_[number], 1);
  column.shape[0] = static_cast<int64_t>(longest / unit);
  for (size_t i = 0; i < rows; ++i) {
    column.lengths.push_back(static_cast<int64_t>(size(i) / unit));
  }
  return column;
}

}  // namespace safeio
