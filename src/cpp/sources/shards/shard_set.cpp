#include "sources/shards/shard_set.h"

#include <algorithm>

namespace safeio::shards {
namespace {

/// A compressed shard counts twice, since it is inflated too.
bool fits(const ShardFiles& opened, uint64_t memory) {
  uint64_t bytes = 0;
  for (const ShardFile& shard : opened.shards)
    bytes += shard.remote() ? shard.size * (shard.compressed ? 2 : 1) : 0;
  return bytes > 0 && bytes <= memory;
}

}  // namespace

ShardSet::ShardSet(std::shared_ptr<const ShardFiles> opened, uint64_t memory, const Limits& limits)
    : opened(std::move(opened)),
      memory(memory),
      limits(limits),
      indexes(this->opened->shards.size()),
      sidecars(indexes.size()),
      kept(fits(*this->opened, memory)) {
  inflated.set_budget(memory);
}

ShardSet::Place ShardSet::find(int64_t position) const {
  const auto shard =
      static_cast<size_t>(std::ranges::upper_bound(firsts, position) - firsts.begin()) - 1;
  return {shard, indexes[shard][position - firsts[shard]]};
}

std::vector<int64_t> ShardSet::block_starts() const {
  std::vector<int64_t> starts;
  for (size_t shard = 0; shard < count(); ++shard) {
    const Index& index = indexes[shard];
    const auto stride = [&](size_t row) { return index[row].start / Bookmarks::kStride; };
    for (size_t row = 0; row < index.size(); ++row) {
      if (row == 0 || !file(shard).compressed || stride(row) != stride(row - 1))
        starts.push_back(firsts[shard] + static_cast<int64_t>(row));
    }
  }
  return starts;
}

int64_t ShardSet::window() const {
  uint64_t bytes = 0;
  for (size_t shard = 0; shard < count(); ++shard)
    bytes += file(shard).compressed ? indexes[shard].end() : file(shard).size;
  const uint64_t mean = bytes / std::max<int64_t>(samples(), 1) + 1;
  return static_cast<int64_t>(std::max<uint64_t>(memory / 2 / mean, 1));
}

}  // namespace safeio::shards
