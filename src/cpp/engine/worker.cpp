#include "engine/worker.h"

namespace safeio {

Worker::Worker(const Pipeline& pipeline, std::unique_ptr<Reader> reader)
    : pipeline_(pipeline), reader_(std::move(reader)) {
  sample_.values.resize(pipeline.fields().size());
  if (pipeline.images() != nullptr) images_.emplace(*pipeline.images(), pipeline.source());
  for (const Field& field : pipeline.fields())
    all_direct_ = all_direct_ && !images_ && !field.varies();
}

void Worker::fill(BatchDraft& draft, size_t row, int64_t position, Rng rng) noexcept {
  BatchDraft::Row& result = draft.row(row);
  result.position = position;
  result.failure = nullptr;
  try {
    try {
      load(draft, row, position, rng);
    } catch (Error& error) {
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

void Worker::load(BatchDraft& draft, size_t row, int64_t position, Rng rng) {
  const std::vector<Field>& stored = pipeline_.source().fields();
  for (size_t i = 0; i < stored.size(); ++i) sample_.values[i] = {draft.place(i, row), {}};
  if (images_ && !stored[0].varies()) {
    uint8_t* into = stored_image_.reserve(stored[0].unit_bytes());
    sample_.values[0] = {into, {into, stored[0].unit_bytes()}};
  }
  BatchDraft::Row& result = draft.row(row);
  result.deferred.assign(stored.size(), {});
  for (size_t i = images_ ? 1 : 0; i < stored.size(); ++i)
    sample_.values[i].deferred = &result.deferred[i];
  sample_.id = position;
  sample_.notices.clear();
  reader_->read(position, sample_);

  result.id = sample_.id;
  for (size_t i = images_ ? 1 : 0; i < stored.size(); ++i) {
    if (!stored[i].varies()) continue;
    result.ragged.resize(stored.size());
    result.ragged[i].assign(sample_.values[i].bytes.begin(), sample_.values[i].bytes.end());
  }
  watch.lap(Phase::Read);
  if (images_) render(draft, row, rng);
  result.notices = sample_.notices;
}

void Worker::render(BatchDraft& draft, size_t row, Rng rng) {
  BatchDraft::Row& result = draft.row(row);
  const Size size = images_->plan(sample_.values[0].bytes, rng);
  uint8_t* into = draft.place(0, row);
  if (const std::optional<Size> expected = pipeline_.image_size(); !expected) {
    const ImageRecipe& recipe = pipeline_.images()->recipe;
    if (size.area() > pipeline_.source().limits().pixels) {
      throw_past_limit(cat("the output would have ", size.width, "x", size.height, " pixels"),
                       "pixels", pipeline_.source().limits().pixels);
    }
    result.image_size = size;
    result.ragged.resize(sample_.values.size());
    result.ragged[0].resize(size.area() * recipe.channels * recipe.format.dtype.size);
    into = result.ragged[0].data();
  } else if (size != *expected) {
    throw Error(ErrorKind::Schema,
                cat("the image comes out as ", size.width, "x", size.height, ", but the others as ",
                    expected->width, "x", expected->height),
                "end the transforms with a crop or with Resize((height, width))");
  }
  images_->render(result.position, into, sample_.notices, watch);
}

}  // namespace safeio
