#pragma once

#include <deque>
#include <span>

#include "sources/block_cache.h"
#include "sources/hdf5/part.h"

namespace safeio::hdf5 {

/// One field: its datasets end to end, and the cache of their rows.
///
/// A block is a band of a dataset or, where that would not fit the cache, an equal share of one.
class Column {
 public:
  /// These three are for the source's constructor, in this order.
  void append(Part part);
  void keep_short_rows(uint64_t most_bytes);
  void set_budget(uint64_t bytes);

  [[nodiscard]] int64_t size() const { return starts_.back(); }
  [[nodiscard]] const std::deque<Part>& parts() const { return parts_; }
  [[nodiscard]] uint64_t row_bytes() const { return parts_.front().row_bytes(); }
  [[nodiscard]] const BlockCache& cache() const { return cache_; }

  /// The part that holds a position, and the position's row in it.
  [[nodiscard]] std::pair<const Part&, uint64_t> find(int64_t position) const;

  [[nodiscard]] size_t part_number(int64_t position) const;

  /// No less than the memory that `keep_short_rows` would add.
  [[nodiscard]] uint64_t bytes_of_short_rows() const;

  /// The memory in which no block would ever be dropped.
  [[nodiscard]] uint64_t bytes_to_keep_all() const;

  /// The rows of a part's largest block; 1 if it is not cached.
  [[nodiscard]] uint64_t block_rows(const Part& part) const;

  /// The rows of the block that holds `row`, in a part that is cached.
  [[nodiscard]] Rows block_of(const Part& part, uint64_t row) const;

  /// Reads rows of fixed size. With `in_order`, time that would go to waiting for another thread
  /// goes to the blocks that come next.
  void read(std::span<const int64_t> positions, uint8_t* into, bool in_order,
            Workbench& bench) const;

  /// Reads a region of one row, and as little else as pays.
  void read_region(int64_t position, const Region& region, uint8_t* into, Workbench& bench) const;

  void will_need(int64_t position, Workbench& bench) const;

 private:
  /// Where the block of a position is noted in `kept_`, and the position's row in that block.
  [[nodiscard]] std::pair<std::atomic<const uint8_t*>*, uint64_t> note_of(int64_t position) const;
  /// A row of a block that is there for good, or null.
  [[nodiscard]] const uint8_t* kept_row(int64_t position) const;
  /// Pins a block and takes part in reading it.
  BlockCache::Pin load(const Part& part, Rows rows, int64_t first, Workbench& bench) const;
  [[nodiscard]] bool is_cheaper_alone(const Part& part, Rows block, uint64_t tiles) const;
  void load_ahead(const Block& awaited, int64_t next, Workbench& bench) const;

  std::deque<Part> parts_;
  std::vector<int64_t> starts_{0};
  uint64_t most_block_rows_ = 1;
  mutable BlockCache cache_;
  bool keeps_all_ = false;
  /// If so, for each part, the rows of each block that has been read. They need no lock and no pin.
  mutable std::vector<std::vector<std::atomic<const uint8_t*>>> kept_;
  mutable std::atomic<uint64_t> tiles_for_regions_ = 0;  ///< Read for them, and not kept.
  mutable std::atomic<bool> cropped_ = false;  ///< Whether the last read was of a small part.
};

}  // namespace safeio::hdf5
