#pragma once

#include <chrono>

#include "engine/assembler.h"
#include "storage/crew.h"

namespace safeio {

/// One pass over an order, from `first_batch` on. Workers take rows in order and run on into later
/// batches without waiting for each other; batches come out in order.
///
/// Its threads do not survive a fork: a child must neither use nor destroy an inherited run.
class Run {
 public:
  Run(std::shared_ptr<const Pipeline> pipeline, Order order, size_t first_batch, size_t threads,
      Timeout read_timeout = {});
  ~Run();
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// The next batch, or nothing if it isn't ready within `patience`. A Storage error if it isn't
  /// and a read is overdue. A ConfigError after the last batch, or after `stop`.
  std::optional<Batch> next(std::chrono::milliseconds patience);

  /// Ends the workers after the sample that each is on, but does not wait for a read that hangs.
  /// Any thread may call it, any number of times.
  void stop();

  /// The workers' time since the last call.
  Stats take_stats();

 private:
  class State;
  std::shared_ptr<State> state_;  ///< Shared with the threads, since one may be left behind.
};

}  // namespace safeio
