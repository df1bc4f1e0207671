#pragma once

#include <map>

#include "base/fork_safe_mutex.h"
#include "storage/fetched.h"

namespace safeio::shards {

/// What has been fetched of remote shards that fit in memory. Safe across threads and fork.
class Kept {
 public:
  explicit Kept(bool active) : active_(active) {}

  /// If not, it keeps nothing.
  [[nodiscard]] bool active() const { return active_; }

  void add(size_t shard, uint64_t offset, std::shared_ptr<const Piece> piece);

  /// The bytes from `offset` on, which `owner` then keeps alive; or none.
  Bytes find(size_t shard, uint64_t offset, std::shared_ptr<const Piece>& owner) const;

  /// Where the kept bytes that run on from `offset` end, if that is before `end`.
  [[nodiscard]] uint64_t reach(size_t shard, uint64_t offset, uint64_t end) const;

 private:
  using Pieces = std::map<std::pair<size_t, uint64_t>, std::shared_ptr<const Piece>>;

  [[nodiscard]] Pieces::const_iterator covering(size_t shard, uint64_t offset) const;

  bool active_;
  mutable ForkSafeMutex mutex_;
  Pieces pieces_;  ///< None lies within another.
};

}  // namespace safeio::shards
