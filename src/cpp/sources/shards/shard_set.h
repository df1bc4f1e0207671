#pragma once

#include "sources/block_cache.h"
#include "sources/shards/inflated_stream.h"
#include "sources/shards/kept.h"
#include "sources/shards/shard_files.h"

namespace safeio::shards {

/// The longest request for bytes of a remote shard.
inline constexpr uint64_t kLongestRequest = 4 << 20;

/// Shards, with an index each. Once they are indexed, it is safe across threads and fork.
struct ShardSet {
  struct Place {
    size_t shard;
    Span span;
  };

  /// `memory` is the budget for bytes of remote and compressed shards.
  ShardSet(std::shared_ptr<const ShardFiles> opened, uint64_t memory, const Limits& limits);

  [[nodiscard]] const Format& format() const { return *opened->format; }
  [[nodiscard]] const ShardFile& file(size_t shard) const { return opened->shards[shard]; }
  [[nodiscard]] size_t count() const { return indexes.size(); }
  [[nodiscard]] int64_t samples() const { return firsts.back(); }
  [[nodiscard]] Place find(int64_t position) const;

  /// The first position of each run of samples that is inflated as one, and of each other sample.
  [[nodiscard]] std::vector<int64_t> block_starts() const;

  /// How many samples are mixed at once. The memory holds those, and the next as many.
  [[nodiscard]] int64_t window() const;

  std::shared_ptr<const ShardFiles> opened;
  uint64_t memory;
  Limits limits;
  std::vector<Index> indexes;
  std::vector<std::string> sidecars;  ///< For each shard, the one that was used, if any.
  std::vector<int64_t> firsts;        ///< Each shard's first position, and then the end.
  std::vector<Notice> notices;
  mutable Kept kept;
  mutable Bookmarks bookmarks;
  mutable BlockCache inflated;  ///< Blocks of compressed shards.
};

}  // namespace safeio::shards
