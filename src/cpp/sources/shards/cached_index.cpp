#include "sources/shards/cached_index.h"

#include <algorithm>
#include <array>

#include "storage/crew.h"
#include "storage/disk_cache.h"

namespace safeio::shards {

std::string CachedIndexes::key_of(size_t shard) const {
  const ShardFile& file = opened_->shards[shard];
  if (!cache_ || file.version.empty()) return {};
  return cat("index 1 of ", opened_->format->words().file, ' ', file.version);
}

std::optional<Index> CachedIndexes::find(size_t shard) const {
  const std::string key = key_of(shard);
  const std::optional<CacheEntry> entry = key.empty() ? std::nullopt : cache_->find(key);
  if (!entry || entry->size() == 0 || entry->size() % sizeof(uint64_t) != 0) return std::nullopt;
  std::vector<uint64_t> marks(entry->size() / sizeof(uint64_t));
  if (!entry->read_whole(reinterpret_cast<uint8_t*>(marks.data()))) return std::nullopt;
  Index index(std::move(marks));
  for (size_t i = 0; i < index.size(); ++i) {
    if (index[i].end < index[i].start) return std::nullopt;
  }
  return index;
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
  const std::span marks(index.marks());
  cache_->keep(
      key, std::array{Bytes(reinterpret_cast<const uint8_t*>(marks.data()), marks.size_bytes())});
  return index;
}

}  // namespace safeio::shards
