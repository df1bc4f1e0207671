#include "engine/assembler.h"
#include "engine/mixing.h"

#include <algorithm>

namespace safeio {
namespace {

/// The error of a bad record. Any other failure is thrown on.
Error skippable_error(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    if (!error.skippable()) throw;
    return error;
  }
}

}  // namespace

size_t Assembler::rows_of(size_t batch) const {
  const size_t count = order_.positions.size();
  return std::min(count - std::min(count, batch * pipeline_.batch_size()), pipeline_.batch_size());
}

Batch Assembler::assemble(BatchDraft& draft, size_t number, Worker& worker) noexcept {
  Batch batch;
  try {
    complete(draft, number, worker, batch);
  } catch (...) {
    batch.columns.clear();
    batch.failure = std::current_exception();
  }
  return batch;
}

void Assembler::complete(BatchDraft& draft, size_t number, Worker& worker, Batch& batch) {
  const size_t rows = rows_of(number), first_place = number * pipeline_.batch_size();
  size_t good = 0, own = 0;
  for (size_t i = 0; i < rows; ++i) {
    const BatchDraft::Row& row = draft.row(i);
    if (row.failure) {
      batch.errors.push_back(skippable_error(row.failure));
      continue;
    }
    for (const Notice& notice : row.notices) {
      if (std::ranges::count(batch.notices, notice.topic, &Notice::topic) == 0) {
        batch.notices.push_back(notice);
      }
    }
    draft.copy_row(i, good++);
    if (first_place + i < order_.own_rows) ++own;
  }
  size_t total = order_.full ? pipeline_.batch_size() : good;
  if (good == 0) {
    total = std::max({total, rows, size_t{1}});
    good = borrow(draft, total, worker, batch);
  }
  for (size_t i = good; i < total; ++i) draft.copy_row(i % good, i);
  if (pipeline_.recipe() && pipeline_.recipe()->mixing) {
    // A stream of its own, since the first row has drawn from this place's.
    mix_rows(pipeline_, draft, own, Rng(order_.rng(first_place).bits(), 1, 1));
  }
  batch.pad = total - own;
  draft.close(total, batch);
}

// Filler comes from the order's own positions while it can, since a sampler may leave out samples
// that must stay unseen. Bad candidates are reported by the batches that they belong to.
size_t Assembler::borrow(BatchDraft& draft, size_t wanted, Worker& worker, const Batch& batch) {
  const size_t listed = order_.positions.size();
  size_t good = 0, end = listed + static_cast<size_t>(pipeline_.source().size());
  std::optional<Error> example;
  for (size_t place = first_good_; place < end && !stopping_; ++place) {
    const int64_t position =
        place < listed ? order_.positions[place] : static_cast<int64_t>(place - listed);
    worker.fill(draft, good, position, order_.rng(place));
    if (const std::exception_ptr& failure = draft.row(good).failure) {
      example = skippable_error(failure);
    } else if (good++ == 0) {
      first_good_ = place;
      end = std::min(place + wanted, place < listed ? listed : end);
    }
  }
  if (good > 0) return good;
  if (!batch.errors.empty()) example = batch.errors.front();
  Error error = example.value_or(Error(ErrorKind::Format, "it is empty"));
  error.cause += "; the source has no good sample";
  if (error.hint.empty()) error.hint = "run `safeio check` on it to list every cause";
  throw std::move(error);
}

}  // namespace safeio
