#pragma once

#include <atomic>

#include "engine/worker.h"

namespace safeio {

/// An epoch, as data: batch b takes `positions` from b times the batch size on.
struct Order {
  std::vector<int64_t> positions;
  size_t own_rows = 0;  ///< Positions from here on count as `pad`.
  size_t batches = 0;   ///< There may be more than the positions fill.
  bool full = false;    ///< Whether a short batch is filled up with repeats.
  uint64_t seed = 0, epoch = 0;
  uint64_t first_place = 0;  ///< Where these positions start in the whole epoch, for a shard.

  [[nodiscard]] Rng rng(size_t place) const { return {seed, epoch, first_place + place}; }
};

/// Turns filled rows into a batch with no bad row, as a function of the order alone.
class Assembler {
 public:
  /// `stopping` cuts a long search for good samples short.
  Assembler(const Pipeline& pipeline, const Order& order, const std::atomic<bool>& stopping)
      : pipeline_(pipeline), order_(order), stopping_(stopping) {}

  /// The rows of the order that a batch has.
  [[nodiscard]] size_t rows_of(size_t batch) const;

  Batch assemble(BatchDraft& draft, size_t batch, Worker& worker) noexcept;

 private:
  void complete(BatchDraft& draft, size_t number, Worker& worker, Batch& batch);
  size_t borrow(BatchDraft& draft, size_t wanted, Worker& worker, const Batch& batch);

  const Pipeline& pipeline_;
  const Order& order_;
  const std::atomic<bool>& stopping_;
  std::atomic<size_t> first_good_ = 0;  ///< No candidate for filler before this one is good.
};

}  // namespace safeio
