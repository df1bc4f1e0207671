#include "sources/shards/kept.h"

namespace safeio::shards {
namespace {

uint64_t end_of(const auto& entry) { return entry->first.second + entry->second->size; }

}  // namespace

Kept::Pieces::const_iterator Kept::covering(size_t shard, uint64_t offset) const {
  auto entry = pieces_.upper_bound({shard, offset});
  if (entry == pieces_.begin()) return pieces_.end();
  --entry;
  return entry->first.first == shard && end_of(entry) > offset ? entry : pieces_.end();
}

void Kept::add(size_t shard, uint64_t offset, std::shared_ptr<const Piece> piece) {
  if (!active_) return;
  const uint64_t end = offset + piece->size;
  const std::lock_guard lock(mutex_);
  if (const auto outer = covering(shard, offset); outer != pieces_.end() && end_of(outer) >= end)
    return;
  auto inner = pieces_.lower_bound({shard, offset});
  while (inner != pieces_.end() && inner->first.first == shard && end_of(inner) <= end)
    inner = pieces_.erase(inner);
  pieces_.emplace(std::pair(shard, offset), std::move(piece));
}

Bytes Kept::find(size_t shard, uint64_t offset, std::shared_ptr<const Piece>& owner) const {
  if (!active_) return {};
  const std::lock_guard lock(mutex_);
  const auto entry = covering(shard, offset);
  if (entry == pieces_.end()) return {};
  owner = entry->second;
  return Bytes(owner->data, owner->size).subspan(offset - entry->first.second);
}

uint64_t Kept::reach(size_t shard, uint64_t offset, uint64_t end) const {
  if (!active_) return offset;
  const std::lock_guard lock(mutex_);
  while (offset < end) {
    const auto entry = covering(shard, offset);
    if (entry == pieces_.end()) return offset;
    offset = end_of(entry);
  }
  return end;
}

}  // namespace safeio::shards
