#include "engine/worker.h"
#include "engine/mixing.h"

namespace safeio {

Worker::Worker(const Pipeline& pipeline, std::unique_ptr<Reader> reader)
    : pipeline_(pipeline), reader_(std::move(reader)) {
  const Source& source = pipeline.source();
  sample_.values.resize(source.fields().size());
  stored_.resize(source.fields().size());
  regions_.resize(source.fields().size());
  if (pipeline.of_volumes()) {
    volume_renderer_.emplace(*pipeline.recipe(), pipeline.inputs());
  } else if (pipeline.recipe()) {
    renderer_.emplace(*pipeline.recipe(), pipeline.inputs(), source.limits());
  }
  for (size_t i = 0; i < pipeline.columns().size(); ++i) {
    const ColumnSpec& column = pipeline.columns()[i];
    if (column.output) output_columns_.push_back(i);
    all_direct_ = all_direct_ && !column.output && !column.shares && !column.form.varies();
  }
}

void Worker::fill(BatchDraft& draft, size_t row, int64_t position, Rng rng) noexcept {
  BatchDraft::Row& result = draft.row(row);
  result.position = position;
  result.failure = nullptr;
  try {
    try {
      load(draft, row, position, rng);
    } catch (Error& error) {
      // Locating may read, and so wait for the same storage again.
      if (error.kind != ErrorKind::Storage || !error.where.path)
        error.at(pipeline_.source().locate(position));
      throw;
    }
  } catch (...) {
    result.failure = std::current_exception();
  }
}

bool Worker::fill_many(BatchDraft& draft, size_t first_row,
                       std::span<const int64_t> positions) noexcept {
  if (!all_direct_) return false;
  for (size_t i = 0; i < sample_.values.size(); ++i)
    sample_.values[i].into = draft.place(i, first_row);
  try {
    if (!reader_->read_many(positions, sample_)) return false;
  } catch (...) {
    return false;  // Reading them one by one puts the failure in its row.
  }
  for (size_t i = 0; i < positions.size(); ++i) {
    BatchDraft::Row& row = draft.row(first_row + i);
    row.position = row.id = positions[i];
    row.failure = nullptr;
    row.notices.clear();
  }
  watch.lap(Phase::Read);
  return true;
}

void Worker::set_aside(size_t field) {
  const Field& stored = pipeline_.source().fields()[field];
  const size_t bytes = stored.varies() ? 0 : stored.unit_bytes();
  uint8_t* into = stored.varies() ? nullptr : stored_[field].reserve(bytes);
  sample_.values[field] = {into, {into, bytes}};
}

void Worker::load(BatchDraft& draft, size_t row, int64_t position, Rng rng) {
  const std::vector<ColumnSpec>& columns = pipeline_.columns();
  BatchDraft::Row& result = draft.row(row);
  result.ragged.resize(columns.size());
  result.deferred.assign(columns.size(), {});
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].shares) set_aside(columns[i].field);
    if (!columns[i].output && !columns[i].shares)
      sample_.values[columns[i].field] = {draft.place(i, row), {}, &result.deferred[i]};
  }
  for (const Input& input : pipeline_.inputs()) {
    set_aside(input.field);
    Value& value = sample_.values[input.field];
    if (value.into != nullptr && (has_pixels(input.role) || has_voxels(input.role)))
      value.regions = &(regions_[input.field] = nullptr);
  }
  sample_.frame.reset();
  sample_.id = position;
  sample_.notices.clear();
  reader_->read(position, sample_);
  result.id = sample_.id;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (const size_t field = columns[i].field; columns[i].shares) {
      write_shares(
          pipeline_.source().fields()[field], sample_.values[field].bytes,
          {reinterpret_cast<float*>(draft.place(i, row)), size_t(columns[i].form.shape[0])});
    }
    if (columns[i].output || !columns[i].form.varies()) continue;
    const Bytes bytes = sample_.values[columns[i].field].bytes;
    result.ragged[i].assign(bytes.begin(), bytes.end());
  }
  watch.lap(Phase::Read);
  if (renderer_) render(draft, row, rng);
  if (volume_renderer_) {
    const auto place = [&](size_t output) { return draft.place(output_columns_[output], row); };
    volume_renderer_->render(sample_, rng, std::cref(place), watch);
  }
  result.notices = sample_.notices;
}

void Worker::render(BatchDraft& draft, size_t row, Rng rng) {
  BatchDraft::Row& result = draft.row(row);
  renderer_->plan(sample_, result.position, rng, watch);
  check_sizes(result);
  const auto place = [&](size_t output, size_t bytes) {
    const size_t column = output_columns_[output];
    if (uint8_t* fixed = draft.place(column, row)) return fixed;
    result.ragged[column].resize(bytes);
    return result.ragged[column].data();
  };
  renderer_->render(std::cref(place));
}

void Worker::check_sizes(BatchDraft::Row& row) const {
  const uint64_t limit = pipeline_.source().limits().pixels;
  for (const Output& output : pipeline_.recipe()->outputs) {
    const Size size = renderer_->size(output.branch);
    if (const KnownSize& expected = pipeline_.size_of(output.branch); expected.size) {
      if (size != *expected.size) throw wrong_size(expected, size);
      continue;
    }
    if (size.area() > limit) {
      throw_past_limit(cat("the output would have ", size.width, "x", size.height, " pixels"),
                       "pixels", limit);
    }
    row.sizes.resize(pipeline_.recipe()->branches.size());
    row.sizes[output.branch] = size;
  }
}

}  // namespace safeio
