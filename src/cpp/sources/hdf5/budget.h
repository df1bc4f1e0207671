#pragma once

#include <deque>
#include <vector>

#include "sources/hdf5/column.h"

namespace safeio::hdf5 {

/// Divides `bytes` among the columns' caches. Returns a notice for a column that gets too little to
/// hold the rows of one chunk.
std::vector<Notice> share_budget(std::deque<Column>& columns, uint64_t bytes);

/// Whether a column's blocks do not all fit its cache.
bool drops_blocks(const Column& column);

/// How to shuffle so that each block is read about once: take the blocks in a random order, and mix
/// the rows of as many at a time as make up `window_rows`.
struct ShufflePlan {
  std::vector<int64_t> block_starts;  ///< Empty where any order is as fast as any other.
  int64_t window_rows = 0;
};

ShufflePlan plan_shuffle(const std::deque<Column>& columns);

}  // namespace safeio::hdf5
