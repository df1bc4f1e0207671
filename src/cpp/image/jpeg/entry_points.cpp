#include "image/jpeg/entry_points.h"

namespace safeio::jpeg {
namespace {

/// A point is four numbers: its distance from the one before, and the three DC values.
using Fields = std::array<int32_t, 4>;

/// Then come the columns after the first, as uint16, and then each point's fields, less their
/// least, in `bits` each. Spare bytes at the end let any field be read as a word.
struct [[gnu::packed]] Head {
  uint32_t least_distance;
  int16_t least_dc[3];
  uint8_t bits[4];
  uint16_t columns;
};

constexpr size_t kSpareBytes = sizeof(uint64_t) - 1;

/// What a photograph's points take.
size_t likely_bytes(size_t columns, int rows) {
  return sizeof(Head) + kSpareBytes + 2 * columns + columns * rows * 11 / 2;
}

/// Random crops start mostly near the left edge, so the gaps widen from there, and the right half
/// gets points only where it is wide.
void spread_columns(int width, int sparseness, std::vector<int>& columns) {
  constexpr int kWidestGap = 32;
  columns.clear();
  int gap = std::clamp(width / 10, 2, kWidestGap / 2);
  for (int column = 0; 2 * column < width || width - column >= kWidestGap;) {
    columns.push_back(column);
    column += gap * sparseness / 2;
    gap = std::min(gap + (gap + 2) / 3, kWidestGap);
  }
}

}  // namespace

void EntryPoints::plan(Size mcus, int first_needed, size_t budget) {
  mcus_ = mcus;
  points_.clear();
  for (int sparseness = 2;; sparseness += sparseness / 2) {
    spread_columns(mcus.width, sparseness, columns_);
    if (columns_.size() == 1 || likely_bytes(columns_.size(), mcus.height) <= budget) break;
  }
  if (first_needed == 0 || columns_.size() == 1) return;
  *std::ranges::min_element(columns_.begin() + 1, columns_.end(), {}, [=](int column) {
    return std::abs(column - first_needed);
  }) = first_needed;
}

Cursor EntryPoints::before(int row, int column) const {
  const size_t number = std::ranges::upper_bound(columns_, column) - columns_.begin() - 1;
  return {points_[row * columns_.size() + number], int64_t{row} * mcus_.width + columns_[number]};
}

Bytes EntryPoints::pack() {
  // The first point is the scan's start, and is left out. Distances wrap around, if need be.
  const auto fields = [&](size_t i) {
    const EntryPoint point = points_[i];
    return Fields{static_cast<int32_t>(point.bit - points_[i - 1].bit), point.dc[0], point.dc[1],
                  point.dc[2]};
  };
  Fields least = points_.size() > 1 ? fields(1) : Fields{}, most = least;
  for (size_t i = 1; i < points_.size(); ++i) {
    const Fields point = fields(i);
    for (size_t f = 0; f < point.size(); ++f) {
      least[f] = std::min(least[f], point[f]);
      most[f] = std::max(most[f], point[f]);
    }
  }
  Head head{static_cast<uint32_t>(least[0]), {}, {}, static_cast<uint16_t>(columns_.size())};
  size_t point_bits = 0;
  for (size_t f = 0; f < least.size(); ++f) {
    if (f > 0) head.least_dc[f - 1] = static_cast<int16_t>(least[f]);
    point_bits += head.bits[f] = std::bit_width(uint32_t(most[f]) - uint32_t(least[f]));
  }

  size_t at = 8 * (sizeof head + 2 * (columns_.size() - 1));
  packed_.assign((at + point_bits * (points_.size() - 1)) / 8 + 1 + kSpareBytes, 0);
  std::memcpy(packed_.data(), &head, sizeof head);
  for (size_t i = 1; i < columns_.size(); ++i)
    std::memcpy(&packed_[sizeof head + 2 * (i - 1)], &columns_[i], 2);
  for (size_t i = 1; i < points_.size(); ++i) {
    const Fields point = fields(i);
    for (size_t f = 0; f < point.size(); at += head.bits[f++]) {
      const uint64_t field = uint32_t(point[f]) - uint32_t(least[f]);
      const uint64_t word = load<uint64_t>(&packed_[at / 8]) | field << at % 8;
      std::memcpy(&packed_[at / 8], &word, sizeof word);
    }
  }
  return packed_;
}

bool EntryPoints::unpack(Bytes packed, Size mcus, int bottom) {
  if (packed.size() < sizeof(Head)) return false;
  const auto head = load<Head>(packed.data());
  if (head.columns == 0 || head.columns > mcus.width || std::ranges::max(head.bits) > 32)
    return false;
  size_t at = 8 * (sizeof head + 2 * (head.columns - size_t{1}));
  const size_t point_bits = head.bits[0] + head.bits[1] + head.bits[2] + head.bits[3];
  if (packed.size() !=
      (at + point_bits * (size_t{head.columns} * mcus.height - 1)) / 8 + 1 + kSpareBytes)
    return false;

  mcus_ = mcus;
  columns_.assign(1, 0);
  for (size_t i = 1; i < head.columns; ++i) {
    columns_.push_back(load<uint16_t>(&packed[sizeof head + 2 * (i - 1)]));
    if (columns_[i] < columns_[i - 1]) return false;
  }
  const auto take = [&](size_t field) {
    const uint64_t word = load<uint64_t>(&packed[at / 8]) >> at % 8;
    at += head.bits[field];
    return static_cast<uint32_t>(word & ((uint64_t{1} << head.bits[field]) - 1));
  };
  points_.assign(columns_.size() * bottom, {});
  for (size_t i = 1; i < points_.size(); ++i) {
    points_[i].bit = points_[i - 1].bit + head.least_distance + take(0);
    for (size_t c = 0; c < 3; ++c)
      points_[i].dc[c] = static_cast<int16_t>(head.least_dc[c] + take(c + 1));
  }
  return true;
}

}  // namespace safeio::jpeg
