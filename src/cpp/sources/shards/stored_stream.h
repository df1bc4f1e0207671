#pragma once

#include "sources/shards/shard_set.h"

namespace safeio::shards {

/// A shard's bytes as they are stored. Those of a remote one stay in memory if the set fits.
class StoredStream final : public Stream {
 public:
  StoredStream(const ShardSet& set, size_t shard)
      : set_(set), shard_(shard), keeps_(set.kept.active() && set.file(shard).remote()) {}

  size_t read(uint64_t offset, uint8_t* into, size_t count) override;
  [[nodiscard]] std::optional<uint64_t> size() const override { return set_.file(shard_).size; }
  [[nodiscard]] size_t longest_read() const override;

  /// As `File::will_need`, for what is not in memory.
  void will_need(const Span& span);

  /// Fetches a block in one request, for the set to keep. It is for an I/O thread.
  void keep(uint64_t offset, size_t count);

  /// What it has read from storage.
  [[nodiscard]] uint64_t bytes_read() const { return bytes_read_; }

 private:
  const File& file();
  void read_file(uint64_t offset, uint8_t* into, size_t count);

  /// Up to `count` bytes, or more, which are in memory afterwards.
  Bytes kept_at(uint64_t offset, size_t count, std::shared_ptr<const Piece>& owner);

  const ShardSet& set_;
  size_t shard_;
  bool keeps_;
  std::shared_ptr<const File> file_;
  uint64_t bytes_read_ = 0;
};

}  // namespace safeio::shards
