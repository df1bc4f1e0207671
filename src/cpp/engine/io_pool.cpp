#include "engine/io_pool.h"

#include <sys/resource.h>

#include <algorithm>

#include "sources/fetching.h"
#include "storage/storage.h"
#include "storage/terms.h"

namespace safeio {
namespace {

constexpr size_t kMostIoThreads = 128, kMostTasks = 1024;
constexpr size_t kFewTasks = 128;  // Where each is work that a pass which ends early has wasted.
constexpr size_t kAdviceDistance = 256, kAdviceStep = 16, kAdviseFor = 4096, kFetchFor = 2048;

// In nanoseconds. A run of slow reads that adds up to the last of these starts the fetching.
constexpr int64_t kSlowRow = 10'000, kSlowTask = 200'000, kUnbearable = 30'000'000;

// Neighbours in the source are fetched together, up to about this much.
constexpr size_t kLongestStride = 4096, kTaskBytes = 1 << 20, kStrideInBlocks = 16;

/// How often the calling thread has had to wait. Being preempted doesn't count.
int64_t sleeps() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

IoPool::IoPool(const Source& source, std::span<const int64_t> positions, size_t first_place,
               Crew& crew)
    : source_(source),
      positions_(positions),
      crew_(crew),
      next_(first_place),
      most_threads_(std::clamp<size_t>(share_of_descriptors(), 1, kMostIoThreads)),
      most_tasks_(kMostTasks) {
  if (const size_t fetchers = fetchers_of(source); fetchers > 0) {
    fetch_until_ = positions.size();
    most_threads_ = fetchers;
    most_tasks_ = std::max(kFewTasks, 4 * fetchers);
    refill_at_ = most_tasks_ * 3 / 4;  // Waking a thread for each sample costs more than a call.
    if (const size_t reach = reach_of(source); reach > 0) {
      reach_ = reach;
      most_tasks_ = refill_at_ = SIZE_MAX;
    }
  } else if (own_terms().remote) {
    lookahead_.emplace(source, positions, first_place, crew, fetched_);
  }
}

IoPool::Turn::Turn(IoPool& pool, size_t first, size_t end)
    : pool_(pool), first_(first), end_(end), scope_(pool.await(first, end)), sleeps_(sleeps()) {
  take_delay();
}

void IoPool::Turn::report() {
  const Delay delay = take_delay();
  const bool slow = delay.nanoseconds > 0 && sleeps() > sleeps_;
  if (!slow && delay.calls > 0 && pool_.recent_delay_ > 0)
    pool_.recent_delay_ = pool_.recent_delay_ / 2;
  if (slow || end_ < pool_.advise_until_)
    pool_.shift_gear(end_, end_ - first_, slow ? delay.nanoseconds : 0);
}

void IoPool::shift_gear(size_t end, size_t rows, int64_t delay) {
  const std::lock_guard lock(mutex_);
  if (delay > kSlowRow * static_cast<int64_t>(rows)) advise_until_ = end + kAdviseFor;
  // One hiccup, however long, is not enough.
  recent_delay_ += std::min(delay, kUnbearable / 2);
  if (recent_delay_ >= kUnbearable) {
    recent_delay_ = 0;
    next_ = std::max(next_, end);
    fetch_until_ = std::max(fetch_until_.load(), next_ + std::max(kFetchFor, 4 * rows));
    has_bytes_.notify_all();
  }
  if (end < fetch_until_) {
    advise_until_ = advice_goal_ = 0;
  } else if (end < advise_until_) {
    advised_ = std::max(advised_, end);
    advice_goal_ = std::min((end + kAdviceDistance) / kAdviceStep * kAdviceStep, positions_.size());
  }
  rouse();
}

Fetched* IoPool::await(size_t first, size_t end) {
  if (first == end) return nullptr;
  if (lookahead_) lookahead_->await(end);
  if (first >= fetch_until_ && !holding_) return lookahead_ ? &fetched_ : nullptr;
  fetched_.demand(end);
  std::unique_lock lock(mutex_);
  demanded_ = std::max(demanded_, end);
  rouse();
  has_bytes_.wait(lock, [&] {
    if (crew_.stopping() || threads_ == 0) return true;
    if (done_tasks_ < tasks_.size()) return tasks_[done_tasks_].share.first_place >= end;
    return next_ >= std::min(end, fetch_until_.load());
  });
  return &fetched_;
}

void IoPool::passed(size_t place) {
  if (lookahead_) lookahead_->passed(place);
  if (lookahead_ && !holding_) return;
  const std::lock_guard lock(mutex_);
  for (; done_tasks_ > 0 && tasks_.front().end <= place; --done_tasks_) {
    fetched_.release(tasks_.front().share);
    tasks_.pop_front();
  }
  next_ = std::max(next_, place);
  holding_ = !tasks_.empty();
  rouse();
}

void IoPool::stop() {
  fetched_.stop();
  if (lookahead_) lookahead_->stop();
  const std::lock_guard lock(mutex_);
  has_work_.notify_all();
  has_bytes_.notify_all();
}

bool IoPool::can_fetch() {
  return next_ < std::min(fetch_until_.load(), positions_.size()) &&
         (next_ < demanded_ ||
          (tasks_.size() < most_tasks_ && next_ - demanded_ < reach_ && !fetched_.full()));
}

/// Gets one more thread going, if there is work. That one rouses the next.
void IoPool::rouse() {
  if (!can_fetch() && !can_advise()) return;
  if (tasks_.size() > refill_at_ && next_ >= demanded_) return;
  if (next_ > demanded_ && next_ - demanded_ > reach_ - reach_ / 8) return;
  if (idle_ > 0) return has_work_.notify_one();
  if (threads_ >= most_threads_) return;
  try {
    crew_.start(Crew::Role::Io, [this] { serve(); });
    ++threads_;
    ++idle_;
  } catch (const std::exception&) {
    most_threads_ = threads_;  // Loading goes on with those that there are, if any.
  }
}

void IoPool::serve() {
  std::unique_ptr<Reader> reader;
  std::unique_lock lock(mutex_);
  for (;; ++idle_) {
    has_work_.wait(lock, [&] { return crew_.stopping() || can_fetch() || can_advise(); });
    --idle_;
    if (crew_.stopping()) return;
    if (can_fetch()) {
      fetch_next(lock, reader);
    } else if (can_advise()) {
      const size_t place = advised_++;
      advising_ = true;
      lock.unlock();
      ask_for(place, place + 1, reader);
      lock.lock();
      advising_ = false;
    }
  }
}

void IoPool::fetch_next(std::unique_lock<std::mutex>& lock, std::unique_ptr<Reader>& reader) {
  // Samples of a block that another thread reads seem cheap, but one task must not get many blocks.
  const size_t stride = reach_ < SIZE_MAX ? std::min(stride_, kStrideInBlocks) : stride_;
  const size_t first = next_, most = std::min(first + stride, positions_.size());
  for (++next_; next_ < most && positions_[next_] == positions_[next_ - 1] + 1;) ++next_;
  try {
    tasks_.push_back({Fetched::Share(first), next_});
  } catch (const std::bad_alloc&) {
    return has_bytes_.notify_all();  // The worker reads these itself.
  }
  Task& task = tasks_.back();
  holding_ = true;
  rouse();
  lock.unlock();
  if (lookahead_) lookahead_->await(task.end);  // Or both would fetch the same bytes.
  const int64_t earlier_sleeps = sleeps();
  take_delay();
  {
    const Fetched::Scope scope(&fetched_, &task.share);
    ask_for(first, task.end, reader);
  }
  const Delay delay = take_delay();
  const bool slow = delay.nanoseconds > kSlowTask && sleeps() > earlier_sleeps;
  lock.lock();
  if (const size_t rows = task.end - first; rows > 1) {
    const bool cheap = (task.share.shared || delay.calls == 0) && task.share.bytes < kTaskBytes;
    stride_ = std::clamp<size_t>(cheap ? std::max(stride_, 4 * rows) : rows / 2, 2, kLongestStride);
  }
  if (slow) {
    const size_t reach = std::max(kFetchFor, kMostIoThreads * (task.end - first));
    fetch_until_ = std::max(fetch_until_.load(), next_ + reach);
  }
  task.done = true;
  const size_t done_before = done_tasks_;
  while (done_tasks_ < tasks_.size() && tasks_[done_tasks_].done) ++done_tasks_;
  if (done_tasks_ > done_before) has_bytes_.notify_all();
}

void IoPool::ask_for(size_t first, size_t end, std::unique_ptr<Reader>& reader) const {
  // The worker that reads a sample will meet the same failure, and report it.
  const auto attempt = [](const auto& step) {
    try {
      step();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  };
  if (!reader) attempt([&] { reader = source_.reader(); });
  for (size_t place = first; reader && place < end && !crew_.stopping(); ++place)
    attempt([&] { reader->will_need(positions_[place]); });
  if (Fetched::filling()) attempt(Fetched::grant_wishes);
}

}  // namespace safeio
