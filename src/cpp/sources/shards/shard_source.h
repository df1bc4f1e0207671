#pragma once

#include "sources/fetching.h"
#include "sources/shards/column.h"
#include "sources/shards/recent_keys.h"
#include "sources/shards/shard_set.h"

namespace safeio::shards {

/// Some fields of the samples in a set of shards. A sample's headers and checksums are checked each
/// time that it is read.
class ShardSource final : public FetchingSource {
 public:
  ShardSource(std::shared_ptr<const ShardSet> set, std::vector<Column> columns);

  [[nodiscard]] int64_t size() const override { return set_->samples(); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override;
  [[nodiscard]] Location locate(int64_t position) const override;

  [[nodiscard]] size_t fetchers() const override { return fetchers_; }
  [[nodiscard]] size_t reach() const override { return fetchers_ > 0 ? set_->window() / 2 + 1 : 0; }

  /// It takes no reading for samples that have just been read.
  [[nodiscard]] std::vector<std::string> keys(std::span<const int64_t> positions) const;

 private:
  class ShardReader;

  /// The error for a span that was found damaged on indexing.
  [[nodiscard]] Error damage_at(int64_t position) const;

  /// Empty if the sample has none.
  [[nodiscard]] std::string read_key(int64_t position) const;

  std::shared_ptr<const ShardSet> set_;
  std::vector<Column> columns_;
  size_t fetchers_ = 0;
  mutable RecentKeys keys_;
};

}  // namespace safeio::shards
