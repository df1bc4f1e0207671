#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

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
  Index() = default;

  /// From what `marks` gave.
  explicit Index(std::vector<uint64_t> marks) : marks_(std::move(marks)) {}

  /// The last span goes on until `start`.
  void add(uint64_t start, uint64_t end, Damage damage = Damage::None) {
    marks_.back() = start << kShift | static_cast<uint64_t>(damage);
    marks_.push_back(end << kShift);
  }

  void drop_last() { marks_.pop_back(); }
  void shrink_to_fit() { marks_.shrink_to_fit(); }

  [[nodiscard]] size_t size() const { return marks_.size() - 1; }
  [[nodiscard]] uint64_t end() const { return marks_.back() >> kShift; }
  [[nodiscard]] const std::vector<uint64_t>& marks() const { return marks_; }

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
