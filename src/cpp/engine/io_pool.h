#pragma once

#include <deque>

#include "engine/lookahead.h"
#include "sources/source.h"
#include "storage/crew.h"
#include "storage/fetched.h"

namespace safeio {

/// Runs ahead of the workers in the epoch's order, once their reads turn slow. It has two gears.
///
/// First one thread advises the system of the coming samples, which is all that a local disk needs.
/// If the workers still wait, many threads fetch the bytes into memory. Each gear runs out a while
/// after the last slow read, so that cached data costs nothing. A `FetchingSource` is always in the
/// second gear. If the thread's `Terms` say that the source is remote, a `Lookahead` comes first,
/// and the gears are for what that cannot foresee.
class IoPool {
 public:
  /// The source, the positions and the crew must outlive it and its threads.
  IoPool(const Source& source, std::span<const int64_t> positions, size_t first_place, Crew& crew);

  /// A worker's reading of the places from `first` to `end`. It starts by waiting for their bytes.
  class Turn {
   public:
    Turn(IoPool& pool, size_t first, size_t end);

    /// Tells the pool how the reads went.
    void report();

   private:
    IoPool& pool_;
    size_t first_, end_;
    Fetched::Scope scope_;
    int64_t sleeps_;
  };

  /// Whether it holds bytes, and so needs to hear of `passed`.
  [[nodiscard]] bool holding() const { return holding_ || lookahead_; }

  /// The workers have read all places before this one.
  void passed(size_t place);

  /// Ends all waits, after `Crew::ask_to_stop`.
  void stop();

 private:
  /// Places that one thread fetches together.
  struct Task {
    Fetched::Share share;
    size_t end;
    bool done = false;
  };

  Fetched* await(size_t first, size_t end);
  void shift_gear(size_t end, size_t rows, int64_t delay);
  [[nodiscard]] bool can_fetch();
  [[nodiscard]] bool can_advise() const { return !advising_ && advised_ < advice_goal_; }
  void rouse();
  void serve();
  void fetch_next(std::unique_lock<std::mutex>& lock, std::unique_ptr<Reader>& reader);
  void ask_for(size_t first, size_t end, std::unique_ptr<Reader>& reader) const;

  const Source& source_;
  std::span<const int64_t> positions_;
  Crew& crew_;
  Fetched fetched_;
  std::optional<Lookahead> lookahead_;
  std::atomic<size_t> advise_until_ = 0, fetch_until_ = 0;  ///< Where each gear runs out.
  std::atomic<int64_t> recent_delay_ = 0;
  std::atomic<bool> holding_ = false;

  std::mutex mutex_;
  std::condition_variable has_work_, has_bytes_;
  std::deque<Task> tasks_;  ///< In order, until the workers have passed them.
  size_t done_tasks_ = 0;   ///< How many at the front are done.
  size_t next_ = 0, demanded_ = 0, stride_ = 2;
  size_t advised_ = 0, advice_goal_ = 0;
  bool advising_ = false;
  size_t threads_ = 0, idle_ = 0, most_threads_, most_tasks_;
  size_t refill_at_ = SIZE_MAX;  ///< With more tasks than this, no sleeping thread is woken.
  size_t reach_ = SIZE_MAX;      ///< How many places it may be ahead of the workers.
};

}  // namespace safeio
