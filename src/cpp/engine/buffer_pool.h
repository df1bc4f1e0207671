#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/fork_safe_mutex.h"

namespace safeio {

/// Memory that lives for as long as anything points to it. Dropping it needs no GIL.
using Buffer = std::shared_ptr<uint8_t>;

/// Fresh memory, aligned to a cache line.
Buffer allocate_buffer(size_t bytes);

/// Buffers of one size. Each returns here when its last owner lets go, so a batch that the user
/// keeps is never overwritten, and reuse spares the page faults of fresh memory.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  /// At most `most_idle` buffers wait for reuse; others are freed.
  BufferPool(size_t bytes, size_t most_idle);

  /// Never waits: when no buffer is idle, it allocates.
  Buffer acquire();

  /// Adds memory of at least `buffer_bytes`, such as pinned memory, that is used before any of the
  /// pool's own. The pool keeps it until `recall`, so a worker never drops it. A forked child does
  /// not use it, since it may be shared with the parent.
  void lend(Buffer buffer);

  /// Lets go of all that was lent: now if it is idle, and otherwise when its last owner does.
  void recall();

  [[nodiscard]] size_t buffer_bytes() const { return bytes_; }

 private:
  /// `loan` is 0 for the pool's own memory.
  void release(Buffer buffer, uint64_t loan);

  size_t bytes_, most_idle_;
  ForkSafeMutex mutex_;
  std::vector<Buffer> idle_, idle_lent_;
  size_t lent_ = 0;
  uint64_t loan_ = 1;  ///< Rises with each `recall`.
  unsigned lent_in_ = fork_generation();
};

/// A pool for buffers whose size differs from batch to batch.
class GrowingPool {
 public:
  explicit GrowingPool(size_t most_idle) : most_idle_(most_idle) {}

  Buffer acquire(size_t bytes);

 private:
  size_t most_idle_, small_in_a_row_ = 0;
  ForkSafeMutex mutex_;
  std::shared_ptr<BufferPool> pool_;
};

}  // namespace safeio
