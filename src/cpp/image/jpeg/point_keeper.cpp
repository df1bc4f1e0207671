#include "image/jpeg/point_keeper.h"

#include "base/sample_store.h"
#include "image/jpeg/entry_points.h"
#include "storage/disk_cache.h"

namespace safeio::jpeg {

PointKeeper::PointKeeper(const JpegMemory& memory, Fingerprint& fingerprint)
    : fingerprint_(fingerprint), own_(memory.own), position_(memory.position) {
  if (budget() == 0 || memory.shared == nullptr) return;
  if (memory.shared->among_ranks.joined()) among_ranks_ = &memory.shared->among_ranks;
  // A smaller file is stepped through in the time that an entry takes to write.
  constexpr size_t kSmallestOnDisk = 32 << 10;
  if (fingerprint.file_size() >= kSmallestOnDisk) disk_ = memory.shared->entry_points.get();
}

size_t PointKeeper::budget() const { return own_ != nullptr ? own_->share() : 0; }

Bytes PointKeeper::find(Scratch& scratch) {
  if (budget() == 0) return {};
  const Bytes own = own_->find(position_);
  if (!own.empty() && load<uint32_t>(own.data()) == fingerprint_.brief())
    return own.subspan(sizeof(uint32_t));
  const Bytes shared = among_ranks_ != nullptr ? among_ranks_->find(key()) : Bytes{};
  if (!shared.empty() || disk_ == nullptr) return shared;

  const std::optional<CacheEntry> entry = disk_->find(key());
  const std::optional<Bytes> stored = entry ? entry->read(0, entry->size(), scratch) : std::nullopt;
  if (!stored) return {};
  keep_in_memory(*stored);
  return *stored;
}

void PointKeeper::keep(Bytes points, bool clean) {
  keep_in_memory(points);
  if (clean && disk_ != nullptr) disk_->keep(key(), {&points, 1});
}

void PointKeeper::keep_in_memory(Bytes points) {
  if (among_ranks_ != nullptr) return among_ranks_->insert(key(), points);
  if (!own_->has_room(sizeof(uint32_t) + points.size())) return;
  const uint32_t brief = fingerprint_.brief();
  own_->insert(position_, {reinterpret_cast<const uint8_t*>(&brief), sizeof brief}, points);
}

std::string PointKeeper::key() { return fingerprint_.key('E', EntryPoints::kVersion); }

}  // namespace safeio::jpeg
