#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/bytes.h"

namespace safeio {

/// Keeps one block of bytes for each sample that asks, first come first served, until a budget is
/// spent. A block never changes or moves. There is no lock, so it is safe across a fork too.
class SampleStore {
 public:
  SampleStore(int64_t samples, uint64_t budget);
  ~SampleStore();
  SampleStore(const SampleStore&) = delete;
  SampleStore& operator=(const SampleStore&) = delete;

  /// The sample's block, or nothing. It is aligned for 8-byte values.
  [[nodiscard]] Bytes find(int64_t position) const;

  [[nodiscard]] bool has_room(size_t bytes) const { return used_ + cost(bytes) <= budget_; }

  /// Stores `head` and then `body`, if there is room and the sample has no block yet.
  void insert(int64_t position, Bytes head, Bytes body);

  [[nodiscard]] uint64_t bytes_used() const { return used_; }

  /// The budget's equal share for one sample.
  [[nodiscard]] uint64_t share() const { return budget_ / std::max<size_t>(slots_.size(), 1); }

 private:
  /// With the block's own length, its slot, and the allocator's bookkeeping.
  static uint64_t cost(size_t bytes) { return bytes + 32; }

  std::vector<std::atomic<uint8_t*>> slots_;
  uint64_t budget_;
  std::atomic<uint64_t> used_ = 0;
};

}  // namespace safeio
