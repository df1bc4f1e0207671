#pragma once

#include "sources/shards/shard_set.h"

namespace safeio::shards {

struct Sidecar {
  std::string path;            ///< Empty if the shard has none.
  std::optional<Index> index;  ///< Nothing if it doesn't match the shard.
};

/// No sidecar names its shard's version. So this compares their ends and, if the shard is local, a
/// few samples. Each other sample is checked when it is read.
Sidecar read_sidecar(const ShardSet& set, size_t shard, std::span<const std::string> paths);

}  // namespace safeio::shards
