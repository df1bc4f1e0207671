#include "sources/shards/inflated_stream.h"

#include <algorithm>

#include "storage/crew.h"

namespace safeio::shards {

void Bookmarks::approach(size_t shard, uint64_t offset, std::unique_ptr<Inflater>& inflater) {
  if (!inflater || inflater->offset() > offset) inflater = std::make_unique<Inflater>();
  if (inflater->offset() / kStride == offset / kStride) return;
  const std::lock_guard lock(mutex_);
  auto place = places_.upper_bound({shard, offset});
  if (place != places_.begin() && (--place)->first > std::pair(shard, inflater->offset()))
    inflater = std::make_unique<Inflater>(place->second);
}

void Bookmarks::add(size_t shard, const Inflater& inflater) {
  const std::lock_guard lock(mutex_);
  places_.try_emplace({shard, inflater.offset()}, inflater);
}

size_t InflatedStream::read(uint64_t offset, uint8_t* into, size_t count) {
  // It is not this object's meanwhile, so that one that fails is dropped.
  std::unique_ptr<Inflater> inflater = std::move(inflater_);
  bookmarks_.approach(shard_, offset, inflater);
  for (uint64_t at = 0; (at = inflater->offset()) < offset + count && !inflater->ended();) {
    check_stop();
    const uint64_t goal = at < offset ? offset : offset + count;
    const size_t step = std::min(goal - at, kStep - at % kStep);
    inflater->inflate(stored_,
                      {at < offset ? skipped_.reserve(kStep) : into + (at - offset), step});
    if (!inflater->ended() && inflater->offset() % Bookmarks::kStride == 0)
      bookmarks_.add(shard_, *inflater);
  }
  inflater_ = std::move(inflater);
  return std::max(inflater_->offset(), offset) - offset;
}

bool InflatedStream::ends_in_damage() {
  read(UINT64_MAX, nullptr, 0);
  return inflater_->damaged();
}

}  // namespace safeio::shards
