#pragma once

#include "sources/shards/stored_stream.h"

namespace safeio::shards {

/// The samples' bytes in a shard that has its index. A compressed one is inflated a block at a
/// time, and the blocks that were used last stay in memory.
class ShardStream final : public Stream {
 public:
  ShardStream(const ShardSet& set, size_t shard)
      : set_(set), shard_(shard), stored_(set, shard), inflated_(stored_, set.bookmarks, shard) {}

  size_t read(uint64_t offset, uint8_t* into, size_t count) override;
  [[nodiscard]] std::optional<uint64_t> size() const override { return plain().size(); }
  [[nodiscard]] size_t longest_read() const override { return stored_.longest_read(); }

  [[nodiscard]] size_t shard() const { return shard_; }

  /// For `Reader::will_need`.
  void will_need(const Span& span);

 private:
  struct Block {
    BlockCache::Pin memory;  ///< Another thread may still be filling it.
    uint64_t start = 0, end = 0;
  };

  [[nodiscard]] const Stream& plain() const;
  Block block_at(uint64_t offset);

  const ShardSet& set_;
  size_t shard_;
  StoredStream stored_;
  InflatedStream inflated_;
};

}  // namespace safeio::shards
