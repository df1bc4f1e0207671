#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/bytes.h"

namespace safeio::shards {

enum class Damage : uint8_t { None, Framing, Cut, Compression };

/// The bytes that one position stands for. In a compressed shard, they count as inflated.
struct Span {
  uint64_t start = 0, end = 0;
  Damage damage = Damage::None;

  [[nodiscard]] uint64_t size() const { return end - start; }
};

/// A shard's spans, each of which ends where the next one starts. It takes 8 bytes a span.
class Index {
 public:
  /// From what `saved` gave. Nothing if the bytes are no index.
  static std::optional<Index> restored(Bytes saved) {
    if (saved.empty() || saved.size() % sizeof(uint64_t) != 0) return std::nullopt;
    Index index;
    index.marks_.resize(saved.size() / sizeof(uint64_t));
    std::memcpy(index.marks_.data(), saved.data(), saved.size());
    const auto falls = [](uint64_t one, uint64_t next) { return next >> kShift < one >> kShift; };
    if (std::ranges::adjacent_find(index.marks_, falls) != index.marks_.end()) return std::nullopt;
    return index;
  }

  /// For the disk cache and for pickles. Another form needs another `ShardFiles::key_of`.
  [[nodiscard]] Bytes saved() const {
    return {reinterpret_cast<const uint8_t*>(marks_.data()), marks_.size() * sizeof(uint64_t)};
  }

  /// The last span goes on until `start`.
  void add(uint64_t start, uint64_t end, Damage damage = Damage::None) {
    marks_.back() = start << kShift | static_cast<uint64_t>(damage);
    marks_.push_back(end << kShift);
  }

  void drop_last() { marks_.pop_back(); }
  void shrink_to_fit() { marks_.shrink_to_fit(); }

  [[nodiscard]] size_t size() const { return marks_.size() - 1; }
  [[nodiscard]] uint64_t end() const { return marks_.back() >> kShift; }

  [[nodiscard]] Span operator[](size_t number) const {
    return {marks_[number] >> kShift, marks_[number + 1] >> kShift,
            static_cast<Damage>(marks_[number] % (1 << kShift))};
  }

  /// The last span that starts at or before `offset`. There must be one.
  [[nodiscard]] size_t row_at(uint64_t offset) const {
    const auto after = std::lower_bound(marks_.begin(), marks_.end() - 1, (offset + 1) << kShift);
    return static_cast<size_t>(after - marks_.begin()) - 1;
  }

 private:
  static constexpr int kShift = 2;

  std::vector<uint64_t> marks_{0};  ///< Each start, with its damage in the low bits; then the end.
};

}  // namespace safeio::shards
