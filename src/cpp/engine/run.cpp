#include "engine/run.h"

#include <pthread.h>

#include <algorithm>
#include <numeric>
#include <system_error>
#include <utility>

namespace safeio {
namespace {

/// A worker takes about this much work at once, so that cheap samples share the cost of the lock.
constexpr int64_t kClaimNanoseconds = 100'000;

}  // namespace

Run::Run(std::shared_ptr<const Pipeline> pipeline, Order order, size_t first_batch, size_t threads)
    : pipeline_(std::move(pipeline)),
      order_(std::move(order)),
      assembler_(*pipeline_, order_, stopping_),
      read_ahead_(pipeline_->source(), order_.positions),
      delivered_(first_batch),
      claiming_(first_batch) {
  const int64_t size = pipeline_->source().size();
  for (const int64_t position : order_.positions) {
    if (position >= 0 && position < size) continue;
    throw Error(ErrorKind::Config, cat("position ", position, " is outside a source of ",
                                       with_commas(size), " samples"));
  }
  for (size_t i = 0; i < pipeline_->prefetch(); ++i) slots_.emplace_back(*pipeline_);
  threads_.reserve(threads);
  try {
    for (size_t i = 0; i < threads; ++i) threads_.emplace_back(&Run::work, this);
  } catch (const std::exception& failure) {
    stop();
    throw Error(ErrorKind::Config, cat("cannot start ", threads, " threads: ", failure.what()),
                "ask for fewer threads");
  }
}

Run::~Run() { stop(); }

void Run::stop() {
  {
    // Under the mutex, or a worker could test the flag, miss the wake-up, and sleep for ever.
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_room_.notify_all();
  has_batch_.notify_all();
  const std::lock_guard lock(joining_);
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

std::optional<Batch> Run::next(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  const auto over = [&] { return stopping_ || delivered_ >= order_.batches; };
  const auto settled = [&] { return over() || slot_of(delivered_).ready || failure_; };
  if (!settled() && (patience.count() == 0 || !has_batch_.wait_for(lock, patience, settled))) {
    return std::nullopt;
  }
  if (over()) throw Error(ErrorKind::Config, "the iterator was closed");
  if (!slot_of(delivered_).ready) std::rethrow_exception(failure_);
  std::optional<Batch> batch = std::exchange(slot_of(delivered_++).ready, std::nullopt);
  lock.unlock();
  has_room_.notify_all();
  return batch;
}

Stats Run::take_stats() {
  const std::lock_guard lock(mutex_);
  return std::exchange(stats_, {});
}

void Run::work() {
  pthread_setname_np(pthread_self(), "safeio worker");
  try {
    Worker worker(*pipeline_, pipeline_->source().reader());
    size_t most_rows = 1;
    while (const std::optional<Claim> taken = claim(most_rows)) {
      const int64_t waits = ReadAhead::waits();
      worker.watch.restart();
      fill(*taken, worker);
      if (stopping_) return;
      Stats& spent = worker.watch.stats;
      const auto rows = static_cast<int64_t>(std::max<size_t>(taken->rows, 1));
      const int64_t total = std::reduce(spent.nanoseconds.begin(), spent.nanoseconds.end());
      // Growing by steps keeps one cheap sample from claiming many dear ones.
      most_rows = std::clamp<size_t>(kClaimNanoseconds * rows / (total + 1), 1, 4 * most_rows);
      most_rows = std::min(most_rows, pipeline_->batch_size());
      read_ahead_.report(taken->batch * pipeline_->batch_size() + taken->first_row + taken->rows,
                         spent[Phase::Read] / rows, waits);
      finish(*taken, worker);
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    has_batch_.notify_all();
  }
}

std::optional<Run::Claim> Run::claim(size_t most_rows) {
  std::unique_lock lock(mutex_);
  const auto over = [&] { return stopping_ || claiming_ >= order_.batches; };
  has_room_.wait(lock, [&] { return over() || claiming_ < delivered_ + slots_.size(); });
  if (over()) return std::nullopt;
  const size_t rows = assembler_.rows_of(claiming_);
  if (next_row_ == 0) {
    slot_of(claiming_).draft.open();
    slot_of(claiming_).unfinished = rows;
  }
  const Claim taken{claiming_, next_row_, std::min(most_rows, rows - next_row_)};
  next_row_ += taken.rows;
  if (next_row_ == rows) {
    ++claiming_;
    next_row_ = 0;
  }
  return taken;
}

void Run::fill(const Claim& claim, Worker& worker) {
  if (claim.rows == 0) return;
  BatchDraft& draft = slot_of(claim.batch).draft;
  const size_t first = claim.batch * pipeline_->batch_size() + claim.first_row;
  const auto positions = std::span(order_.positions).subspan(first, claim.rows);
  if (worker.fill_many(draft, claim.first_row, positions)) return;
  for (size_t i = 0; i < claim.rows && !stopping_; ++i) {
    worker.fill(draft, claim.first_row + i, positions[i], order_.rng(first + i));
  }
}

void Run::finish(const Claim& claim, Worker& worker) {
  Slot& slot = slot_of(claim.batch);
  std::unique_lock lock(mutex_);
  stats_ += worker.watch.stats;
  slot.unfinished -= claim.rows;
  if (slot.unfinished > 0) return;
  lock.unlock();
  Batch batch = assembler_.assemble(slot.draft, claim.batch, worker);
  lock.lock();
  slot.ready = std::move(batch);
  lock.unlock();
  has_batch_.notify_all();
}

}  // namespace safeio
