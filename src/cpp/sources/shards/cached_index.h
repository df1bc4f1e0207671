#pragma once

#include <functional>

#include "sources/shards/shard_files.h"

namespace safeio {
class DiskCache;
}

namespace safeio::shards {

/// Shards' indexes in the disk cache. Without a cache, every look is a miss.
class CachedIndexes {
 public:
  CachedIndexes(std::shared_ptr<DiskCache> cache, std::shared_ptr<const ShardFiles> opened)
      : cache_(std::move(cache)), opened_(std::move(opened)) {}

  [[nodiscard]] bool exists() const { return cache_ != nullptr; }
  [[nodiscard]] std::optional<Index> find(size_t shard) const;

  /// Finds an index, or makes and keeps it. If another process is making it, this waits for that
  /// one or, without `wait`, returns nothing.
  std::optional<Index> made_once(size_t shard, bool wait, const std::function<Index()>& make) const;

 private:
  /// Empty if the index cannot be kept.
  [[nodiscard]] std::string key_of(size_t shard) const;

  std::shared_ptr<DiskCache> cache_;
  std::shared_ptr<const ShardFiles> opened_;
};

}  // namespace safeio::shards
