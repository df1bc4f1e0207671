#include "engine/run.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "engine/io_pool.h"

namespace safeio {
namespace {

/// A worker takes about this much work at once, so that cheap samples share the cost of the lock.
constexpr int64_t kClaimNanoseconds = 100'000;

constexpr size_t kNowhere = SIZE_MAX;

bool is_outage(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error.kind == ErrorKind::Storage;
  } catch (...) {
    return false;
  }
}

/// One of several copies of a loader runs only some of the batches.
std::span<const int64_t> reached(const Order& order, size_t batch_size) {
  return std::span(order.positions)
      .first(std::min(order.positions.size(), order.batches * batch_size));
}

}  // namespace

class Run::State : public std::enable_shared_from_this<State> {
 public:
  State(std::shared_ptr<const Pipeline> pipeline, Order order, size_t first_batch, Timeout timeout);

  void start(size_t threads);
  std::optional<Batch> next(std::chrono::milliseconds patience);
  void stop();
  Stats take_stats();

 private:
  struct Slot {
    explicit Slot(const Pipeline& pipeline) : draft(pipeline) {}
    BatchDraft draft;
    size_t unfinished = 0;
    std::optional<Batch> ready;
    std::exception_ptr outage;  ///< Its other rows are then not tried, each with its retries.
  };

  /// Rows that one worker has taken. `place` is the first one's in the order.
  struct Claim {
    size_t batch = 0, first_row = 0, rows = 0, place = 0;
    std::exception_ptr outage;
  };

  void work(size_t number);
  std::optional<Claim> claim(size_t number, size_t most_rows);
  void fill(const Claim& claim, Worker& worker);
  void finish(size_t number, const Claim& claim, Worker& worker);
  Slot& slot_of(size_t batch) { return slots_[batch % slots_.size()]; }
  [[nodiscard]] size_t next_place() const {
    return claiming_ * pipeline_->batch_size() + next_row_;
  }

  std::shared_ptr<const Pipeline> pipeline_;
  Order order_;
  Timeout timeout_;
  Crew crew_;
  const std::atomic<bool>& stopping_ = crew_.stopping();
  Assembler assembler_;
  IoPool pool_;

  std::mutex mutex_;
  std::condition_variable has_room_, has_batch_;
  std::deque<Slot> slots_;
  size_t delivered_, claiming_, next_row_ = 0;
  std::vector<size_t> reading_;  ///< The place of each worker's claim.
  std::exception_ptr failure_;   ///< Of a worker itself, outside any row.
  Stats stats_;
};

Run::Run(std::shared_ptr<const Pipeline> pipeline, Order order, size_t first_batch, size_t threads,
         Timeout read_timeout)
    : state_(std::make_shared<State>(std::move(pipeline), std::move(order), first_batch,
                                     read_timeout)) {
  try {
    state_->start(threads);
  } catch (...) {
    state_->stop();
    throw;
  }
}

Run::~Run() { stop(); }
void Run::stop() { state_->stop(); }
std::optional<Batch> Run::next(std::chrono::milliseconds patience) {
  return state_->next(patience);
}
Stats Run::take_stats() { return state_->take_stats(); }

Run::State::State(std::shared_ptr<const Pipeline> pipeline, Order order, size_t first_batch,
                  Timeout timeout)
    : pipeline_(std::move(pipeline)),
      order_(std::move(order)),
      timeout_(timeout),
      assembler_(*pipeline_, order_, stopping_),
      pool_(pipeline_->source(), reached(order_, pipeline_->batch_size()),
            first_batch * pipeline_->batch_size(), crew_),
      delivered_(first_batch),
      claiming_(first_batch) {
  for (const int64_t position : order_.positions) pipeline_->source().require_position(position);
  for (size_t i = 0; i < pipeline_->prefetch(); ++i) slots_.emplace_back(*pipeline_);
}

void Run::State::start(size_t threads) {
  // No worker takes memory until all have started, since a thread needs a little to start with.
  const std::lock_guard lock(mutex_);
  reading_.assign(threads, kNowhere);
  crew_.keep_alive(weak_from_this());
  for (size_t i = 0; i < threads; ++i) crew_.start(Crew::Role::Worker, [this, i] { work(i); });
}

void Run::State::stop() {
  {
    // Under the mutex, or a worker could test the flag, miss the wake-up, and sleep for ever.
    const std::lock_guard lock(mutex_);
    crew_.ask_to_stop();
  }
  has_room_.notify_all();
  has_batch_.notify_all();
  pool_.stop();
  crew_.finish();
}

std::optional<Batch> Run::State::next(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  const auto over = [&] { return stopping_ || delivered_ >= order_.batches; };
  const auto settled = [&] { return over() || slot_of(delivered_).ready || failure_; };
  if (!settled() && (patience.count() == 0 || !has_batch_.wait_for(lock, patience, settled))) {
    lock.unlock();
    if (patience.count() > 0) crew_.check_overdue(timeout_);
    return std::nullopt;
  }
  if (over()) throw Error(ErrorKind::Config, "the iterator was closed");
  if (!slot_of(delivered_).ready) std::rethrow_exception(failure_);
  std::optional<Batch> batch = std::exchange(slot_of(delivered_++).ready, std::nullopt);
  lock.unlock();
  has_room_.notify_all();
  return batch;
}

Stats Run::State::take_stats() {
  const std::lock_guard lock(mutex_);
  return std::exchange(stats_, {});
}

void Run::State::work(size_t number) {
  std::unique_lock all_started(mutex_);
  all_started.unlock();
  try {
    Worker worker(*pipeline_, pipeline_->source().reader());
    size_t most_rows = 1;
    while (const std::optional<Claim> taken = claim(number, most_rows)) {
      const auto asked = pool_.holding() ? Clock::now() : Clock::time_point();
      IoPool::Turn turn(pool_, taken->place, taken->place + taken->rows);
      const auto waited = asked == Clock::time_point() ? Clock::duration() : Clock::now() - asked;
      worker.watch.restart();
      fill(*taken, worker);
      if (stopping_) return;
      Stats& spent = worker.watch.stats;
      const auto rows = static_cast<int64_t>(std::max<size_t>(taken->rows, 1));
      const int64_t total = std::reduce(spent.nanoseconds.begin(), spent.nanoseconds.end());
      // Growing by steps keeps one cheap sample from claiming many dear ones.
      most_rows = std::clamp<size_t>(kClaimNanoseconds * rows / (total + 1), 1, 4 * most_rows);
      most_rows = std::min(most_rows, pipeline_->batch_size());
      spent[Phase::Read] += std::chrono::nanoseconds(waited).count();
      turn.report();
      finish(number, *taken, worker);
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    has_batch_.notify_all();
  }
}

std::optional<Run::State::Claim> Run::State::claim(size_t number, size_t most_rows) {
  std::unique_lock lock(mutex_);
  const auto over = [&] { return stopping_ || claiming_ >= order_.batches; };
  has_room_.wait(lock, [&] { return over() || claiming_ < delivered_ + slots_.size(); });
  if (over()) return std::nullopt;
  const size_t rows = assembler_.rows_of(claiming_);
  if (next_row_ == 0) {
    slot_of(claiming_).draft.open();
    slot_of(claiming_).unfinished = rows;
    slot_of(claiming_).outage = nullptr;
  }
  Claim taken{claiming_, next_row_, std::min(most_rows, rows - next_row_), next_place(),
              slot_of(claiming_).outage};
  reading_[number] = taken.place;
  next_row_ += taken.rows;
  if (next_row_ == rows) {
    ++claiming_;
    next_row_ = 0;
  }
  return taken;
}

void Run::State::fill(const Claim& claim, Worker& worker) {
  if (claim.rows == 0) return;
  BatchDraft& draft = slot_of(claim.batch).draft;
  const auto positions = std::span(order_.positions).subspan(claim.place, claim.rows);
  std::exception_ptr outage = claim.outage;
  if (!outage && worker.fill_many(draft, claim.first_row, positions)) return;
  for (size_t i = 0; i < claim.rows && !stopping_; ++i) {
    std::exception_ptr& failure = draft.row(claim.first_row + i).failure;
    if (outage) {
      failure = outage;
      continue;
    }
    worker.fill(draft, claim.first_row + i, positions[i], order_.rng(claim.place + i));
    if (!failure || !is_outage(failure)) continue;
    const std::lock_guard lock(mutex_);
    slot_of(claim.batch).outage = outage = failure;
  }
}

void Run::State::finish(size_t number, const Claim& claim, Worker& worker) {
  Slot& slot = slot_of(claim.batch);
  std::unique_lock lock(mutex_);
  stats_ += worker.watch.stats;
  slot.unfinished -= claim.rows;
  const bool last = slot.unfinished == 0;
  reading_[number] = kNowhere;
  const size_t passed = pool_.holding() ? std::min(std::ranges::min(reading_), next_place()) : 0;
  lock.unlock();
  if (passed > 0) pool_.passed(passed);
  if (!last) return;
  Batch batch = assembler_.assemble(slot.draft, claim.batch, worker);
  lock.lock();
  slot.ready = std::move(batch);
  lock.unlock();
  has_batch_.notify_all();
}

}  // namespace safeio
