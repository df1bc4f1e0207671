#pragma once

#include <functional>
#include <unordered_map>

#include "sources/shards/shard_set.h"

namespace safeio {
class DiskCache;
}

namespace safeio::shards {

/// Where indexes may be had without reading the shards.
struct KeptIndexes {
  /// For each of some shards, the files beside it that may be its index.
  using Sidecars = std::vector<std::vector<std::string>>;

  std::unordered_map<std::string, std::string> saved;  ///< By `ShardFiles::key_of`.
  std::shared_ptr<DiskCache> cache;
  std::function<Sidecars(const std::vector<size_t>& shards)> find_sidecars;
};

/// Gives each shard an index, by the first way that applies: one that was kept; from its bytes,
/// fetched in blocks and kept, if the set fits `memory`; or by walking its headers.
std::shared_ptr<ShardSet> index_shards(std::shared_ptr<const ShardFiles> opened, uint64_t memory,
                                       const Limits& limits, const KeptIndexes& kept = {});

}  // namespace safeio::shards
