#pragma once

#include "sources/shards/format.h"
#include "storage/file_set.h"

namespace safeio::shards {

/// So many requests are in flight for remote shards, and so many reads for local ones.
inline constexpr size_t kRemoteThreads = 48, kLocalThreads = 16;

struct ShardFile {
  std::string path;
  std::string version;  ///< Tells a remote object's bytes from all others. Empty if nothing does.
  uint64_t size = UINT64_MAX;  ///< Opening lowers it to the file's. No more than this is read.

  // Opening sets these.
  size_t number = 0;  ///< In the `FileSet`.
  bool compressed = false;
  std::string doubt;  ///< If it doesn't start as its format does: what it looks like.

  [[nodiscard]] bool remote() const { return is_url(path); }

  /// Whether single samples cost too much, so that neighbours are read together.
  [[nodiscard]] bool by_blocks() const { return remote() || compressed; }
};

/// Shards that are open, of which only the first bytes have been read.
struct ShardFiles {
  /// Opens them all at once. One that is clearly of another kind is a Format error.
  static std::shared_ptr<ShardFiles> open(const Format& format, std::vector<ShardFile> shards);

  [[nodiscard]] size_t threads() const;

  /// Names a shard's index in any process: by the index's form, the format and the shard's version.
  /// Empty if the shard has no version.
  [[nodiscard]] std::string key_of(size_t shard) const;

  /// The error for a shard with a `doubt`.
  [[nodiscard]] Error wrong_kind(const ShardFile& shard) const;

  const Format* format = nullptr;
  std::vector<ShardFile> shards;
  FileSet files;
};

}  // namespace safeio::shards
