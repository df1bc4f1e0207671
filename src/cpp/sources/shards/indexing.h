#pragma once

#include "sources/shards/shard_set.h"

namespace safeio {
class DiskCache;
}

namespace safeio::shards {

/// For each shard, the files beside it that may be its index.
using Sidecars = std::vector<std::vector<std::string>>;

/// Gives each shard an index, by the first way that applies: from the cache, which may be null;
/// from a sidecar; from its bytes, fetched in blocks and kept, if the set fits `memory`; or by
/// walking its headers.
std::shared_ptr<ShardSet> index_shards(std::shared_ptr<const ShardFiles> opened, Sidecars sidecars,
                                       uint64_t memory, const Limits& limits,
                                       std::shared_ptr<DiskCache> cache);

}  // namespace safeio::shards
