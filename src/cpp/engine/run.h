#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/assembler.h"
#include "engine/read_ahead.h"

namespace safeio {

/// One pass over an order, from `first_batch` on. Workers take rows in order and run on into later
/// batches without waiting for each other; batches come out in order.
///
/// Its threads do not survive a fork: a child must neither use nor destroy an inherited run.
class Run {
 public:
  Run(std::shared_ptr<const Pipeline> pipeline, Order order, size_t first_batch, size_t threads);
  ~Run();
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// The next batch, or nothing if it isn't ready within `patience`. A ConfigError after the last
  /// batch, or after `stop`.
  std::optional<Batch> next(std::chrono::milliseconds patience);

  /// Ends the workers after the sample that each is on. Any thread may call it, any number of
  /// times.
  void stop();

  /// The workers' time since the last call.
  Stats take_stats();

 private:
  struct Slot {
    explicit Slot(const Pipeline& pipeline) : draft(pipeline) {}
    BatchDraft draft;
    size_t unfinished = 0;
    std::optional<Batch> ready;
  };

  /// Rows that one worker has taken.
  struct Claim {
    size_t batch = 0, first_row = 0, rows = 0;
  };

  void work();
  std::optional<Claim> claim(size_t most_rows);
  void fill(const Claim& claim, Worker& worker);
  void finish(const Claim& claim, Worker& worker);
  Slot& slot_of(size_t batch) { return slots_[batch % slots_.size()]; }

  std::shared_ptr<const Pipeline> pipeline_;
  Order order_;
  std::atomic<bool> stopping_ = false;
  Assembler assembler_;
  ReadAhead read_ahead_;

  std::mutex mutex_;
  std::condition_variable has_room_, has_batch_;
  std::deque<Slot> slots_;
  size_t delivered_, claiming_, next_row_ = 0;
  std::exception_ptr failure_;  ///< Of a worker itself, outside any row.
  Stats stats_;

  std::mutex joining_;
  std::vector<std::thread> threads_;
};

}  // namespace safeio
