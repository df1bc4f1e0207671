#include "sources/shards/cached_index.h"

#include <array>

#include "storage/crew.h"
#include "storage/disk_cache.h"

namespace safeio::shards {

std::string CachedIndexes::key_of(size_t shard) const {
  return cache_ ? opened_->key_of(shard) : "";
}

std::optional<Index> CachedIndexes::find(size_t shard) const {
  const std::string key = key_of(shard);
  const std::optional<CacheEntry> entry = key.empty() ? std::nullopt : cache_->find(key);
  Scratch memory;
  const std::optional<Bytes> saved = entry ? entry->read(0, entry->size(), memory) : std::nullopt;
  return saved ? Index::restored(*saved) : std::nullopt;
}

std::optional<Index> CachedIndexes::made_once(size_t shard, bool wait,
                                              const std::function<Index()>& make) const {
  using namespace std::chrono_literals;
  const std::string key = key_of(shard);
  if (key.empty()) return make();
  std::optional<CacheLock> claim;
  // Its holder may hang, or have been stopped.
  for (const auto end = Clock::now() + 60s;
       !(claim = cache_->try_claim(key)) && Clock::now() < end;) {
    if (!wait) return std::nullopt;
    std::this_thread::sleep_for(10ms);
    check_stop();
  }
  if (std::optional<Index> index = find(shard)) return index;
  Index index = make();
  cache_->keep(key, std::array{index.saved()});
  return index;
}

}  // namespace safeio::shards
