#pragma once

#include <map>

#include "base/fork_safe_mutex.h"
#include "sources/shards/inflater.h"

namespace safeio::shards {

/// Places in compressed shards from which inflating can go on: each multiple of `kStride` that any
/// reader has passed. Safe across threads and fork.
class Bookmarks {
 public:
  static constexpr uint64_t kStride = 64 << 20;

  /// Moves `inflater` to the last place at or before `offset`, unless it is nearer already.
  void approach(size_t shard, uint64_t offset, std::unique_ptr<Inflater>& inflater);

  void add(size_t shard, const Inflater& inflater);

 private:
  ForkSafeMutex mutex_;
  std::map<std::pair<size_t, uint64_t>, Inflater> places_;
};

/// What a compressed shard inflates to. Going back starts over at a bookmark.
class InflatedStream final : public Stream {
 public:
  InflatedStream(Stream& stored, Bookmarks& bookmarks, size_t shard)
      : stored_(stored), bookmarks_(bookmarks), shard_(shard) {}

  size_t read(uint64_t offset, uint8_t* into, size_t count) override;
  [[nodiscard]] std::optional<uint64_t> size() const override { return std::nullopt; }
  [[nodiscard]] size_t longest_read() const override { return kStep; }

  /// Inflates the rest, and says whether the compressed data is cut or damaged.
  bool ends_in_damage();

 private:
  static constexpr size_t kStep = 256 << 10;

  Stream& stored_;
  Bookmarks& bookmarks_;
  size_t shard_;
  std::unique_ptr<Inflater> inflater_;
  Scratch skipped_;
};

}  // namespace safeio::shards
