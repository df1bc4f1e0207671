#include "sources/hdf5/budget.h"

#include <algorithm>
#include <limits>

namespace safeio::hdf5 {
namespace {

uint64_t largest_block(const Column& column) {
  uint64_t rows = 1;
  for (const Part& part : column.parts()) rows = std::max(rows, column.block_rows(part));
  return rows;
}

std::optional<Notice> too_little(const Column& column) {
  for (const Part& part : column.parts()) {
    const Dataset& dataset = part.dataset();
    if (!part.banded() || dataset.layout.chunk.empty() ||
        column.block_rows(part) == part.band_rows())
      continue;
    const uint64_t times = (part.band_rows() - 1) / column.block_rows(part) + 1;
    return Notice{"chunk memory",
                  cat("each chunk of ", quote(dataset.name), " in ", dataset.path, " spans ",
                      with_commas(part.band_rows()), " rows, which take ",
                      with_commas(volume({part.band_rows()}, part.row_bytes())),
                      " bytes, so it is read ", with_commas(times),
                      " times an epoch; raise chunk_memory to three times those bytes, or store ",
                      "fewer rows in a chunk")};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Notice> share_budget(std::deque<Column>& columns, uint64_t bytes) {
  std::vector<std::pair<uint64_t, Column*>> needs;
  double all = 0, row_bytes = 0;
  // Short rows may take more than their eighth only if that drops no block, and so moves no row
  // in a seed's order.
  double wishes = 0;
  for (const Column& column : columns)
    wishes += static_cast<double>(column.bytes_to_keep_all()) +
              static_cast<double>(column.bytes_of_short_rows());
  const bool all_fits = wishes <= static_cast<double>(bytes);
  for (Column& column : columns) {
    column.keep_short_rows(all_fits ? std::numeric_limits<uint64_t>::max()
                                    : bytes / 8 / columns.size());
    needs.emplace_back(column.bytes_to_keep_all(), &column);
    all += static_cast<double>(needs.back().first);
  }
  // Small columns, such as labels, are kept whole. The others get room for equally many rows.
  const uint64_t small = all <= static_cast<double>(bytes) ? bytes : bytes / 4 / columns.size();
  for (const auto& [need, column] : needs) {
    if (need <= small) {
      bytes -= need;
    } else {
      row_bytes += static_cast<double>(column->row_bytes());
    }
  }
  std::vector<Notice> notices;
  for (const auto& [need, column] : needs) {
    if (need <= small) {
      column->set_budget(need);
      continue;
    }
    const double share = static_cast<double>(column->row_bytes()) / row_bytes;
    column->set_budget(static_cast<uint64_t>(static_cast<double>(bytes) * share));
    if (auto notice = too_little(*column)) notices.push_back(*std::move(notice));
  }
  return notices;
}

bool drops_blocks(const Column& column) {
  return column.bytes_to_keep_all() > column.cache().budget() && largest_block(column) > 1;
}

ShufflePlan plan_shuffle(const std::deque<Column>& columns) {
  const Column* leader = nullptr;
  uint64_t longest = 1;
  for (const Column& column : columns) {
    if (!drops_blocks(column) || largest_block(column) <= longest) continue;
    leader = &column;
    longest = largest_block(column);
  }
  if (leader == nullptr) return {};

  ShufflePlan plan{.window_rows = leader->size()};
  for (const Column& column : columns) {
    if (!drops_blocks(column)) continue;
    // The spare eighth lets one window's last rows be read while the next one's first are.
    const uint64_t rows = largest_block(column), room = column.cache().budget() / 8 * 7;
    uint64_t blocks = room / (rows * column.row_bytes() + BlockCache::kOverhead);
    // Blocks that don't line up with the leader's stick out at both ends.
    if (longest % rows != 0) blocks = blocks / (longest / rows + 2) * longest / rows;
    plan.window_rows = std::min(plan.window_rows, static_cast<int64_t>(blocks * rows));
  }
  plan.window_rows = std::max(plan.window_rows, static_cast<int64_t>(longest));

  int64_t position = 0;
  for (const Part& part : leader->parts()) {
    const bool cached = leader->block_rows(part) > 1;
    for (uint64_t row = 0; row < part.rows();
         row += cached ? leader->block_of(part, row).count : longest) {
      plan.block_starts.push_back(position + static_cast<int64_t>(row));
    }
    position += static_cast<int64_t>(part.rows());
  }
  return plan;
}

}  // namespace safeio::hdf5
