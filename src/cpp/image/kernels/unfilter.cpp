// A byte depends on the pixel to its left and on two above, so neither a row nor a column can be
// done at once, but a diagonal can. Each lane takes a row, one pixel behind the lane before it.

#include "image/kernels/unfilter.h"

#include <algorithm>

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/unfilter.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

constexpr int kRows = FilteredRows::kCount;
using enum FilteredRows::Filter;

#if SAFEIO_HAS_BLOCKS

namespace {

constexpr hn::Full128<uint8_t> kLanes;
using Block = hn::Vec128<uint8_t>;

HWY_INLINE void interleave_halves(const Block* in, Block* out) {
  for (ptrdiff_t i = 0; i < kRows / 2; ++i) {
    out[2 * i] = hn::InterleaveLower(kLanes, in[i], in[i + kRows / 2]);
    out[2 * i + 1] = hn::InterleaveUpper(kLanes, in[i], in[i + kRows / 2]);
  }
}

HWY_INLINE void transpose(const Block* in, Block* out) {
  Block one[kRows], other[kRows];
  interleave_halves(in, one);
  interleave_halves(one, other);
  interleave_halves(other, one);
  interleave_halves(one, out);
}

HWY_INLINE hn::Mask128<uint8_t> at_most_half(Block part, Block whole) {
  return hn::Eq(hn::SaturatedSub(part, hn::SaturatedSub(whole, part)), hn::Zero(kLanes));
}

/// Paeth's choice within 8 bits: the corner if it lies in the middle third between the other two,
/// and otherwise the one that is farther from it.
HWY_INLINE Block paeth(Block left, Block up, Block corner) {
  const Block low = hn::Min(left, up), high = hn::Max(left, up);
  const Block to_high = hn::SaturatedSub(high, corner), to_low = hn::SaturatedSub(corner, low);
  return hn::IfThenElse(at_most_half(to_low, to_high), high,
                        hn::IfThenElse(at_most_half(to_high, to_low), low, corner));
}

}  // namespace

void unfilter(const FilteredRows& rows) {
  const Block filters = hn::LoadU(kLanes, rows.filters.data());
  const auto is = [&](uint8_t filter) { return hn::Eq(filters, hn::Set(kLanes, filter)); };
  // With zeros for the neighbours that they do without, three more filters are Paeth's.
  const Block has_corner = hn::VecFromMask(kLanes, is(kPaeth));
  const Block has_left = hn::Or(has_corner, hn::VecFromMask(kLanes, is(kSub)));
  const Block has_up = hn::Or(has_corner, hn::VecFromMask(kLanes, is(kUp)));
  const auto averages = is(kAverage);

  // Sixteen diagonals, after the last few of the sixteen before; and the bytes above each.
  constexpr int kKept = FilteredRows::kLargestPixel;
  Block values[kKept + kRows], ups[kKept + kRows], lines[kRows];
  for (int i = kRows; i < kKept + kRows; ++i) values[i] = ups[i] = hn::Zero(kLanes);
  const ptrdiff_t pixel = rows.pixel_bytes, slant = rows.stride - pixel;
  uint8_t* const end = rows.first + rows.row_bytes + (kRows - 1) * pixel;
  for (uint8_t* at = rows.first; at < end; at += kRows) {
    for (int i = 0; i < kKept; ++i) {
      values[i] = values[i + kRows];
      ups[i] = ups[i + kRows];
    }
    for (int y = 0; y < kRows; ++y) lines[y] = hn::LoadU(kLanes, at + y * slant);
    transpose(lines, values + kKept);
    const uint8_t* above = at - rows.stride;
    for (int i = kKept; i < kKept + kRows; ++i) {
      const Block left = values[i - pixel], corner = ups[i - pixel];
      const Block up =
          hn::CombineShiftRightBytes<kRows - 1>(kLanes, left, hn::Set(kLanes, above[i - kKept]));
      const Block mean =
          hn::Sub(hn::AverageRound(left, up), hn::And(hn::Xor(left, up), hn::Set(kLanes, 1)));
      const Block nearest =
          paeth(hn::And(left, has_left), hn::And(up, has_up), hn::And(corner, has_corner));
      values[i] = hn::Add(values[i], hn::IfThenElse(averages, mean, nearest));
      ups[i] = up;
    }
    transpose(values + kKept, lines);
    for (int y = 0; y < kRows; ++y) hn::StoreU(lines[y], kLanes, at + y * slant);
  }
}

// A running sum: within a vector in steps that double, and then from the pixel before the vector.
void undo_sub(const uint8_t* from, size_t bytes, int pixel_bytes, uint8_t* to) {
  alignas(16) uint8_t orders[5][kRows];
  for (int i = 0; i < kRows; ++i) {
    for (int step = 0; step < 4; ++step)
      orders[step][i] = static_cast<uint8_t>(i - (pixel_bytes << step));  // Below 0, it gives 0.
    orders[4][i] = static_cast<uint8_t>(kRows - pixel_bytes + i % pixel_bytes);
  }
  Block before = hn::Zero(kLanes);
  for (size_t at = 0; at < bytes; at += kRows) {
    Block sums = hn::LoadU(kLanes, from + at);
    for (int step = 0; step < 4; ++step)
      sums = hn::Add(sums, hn::TableLookupBytesOr0(sums, hn::Load(kLanes, orders[step])));
    before = hn::Add(sums, hn::TableLookupBytes(before, hn::Load(kLanes, orders[4])));
    hn::StoreU(before, kLanes, to + at);
  }
}

#else

void undo_sub(const uint8_t* from, size_t bytes, int pixel_bytes, uint8_t* to) {
  const size_t pixel = pixel_bytes;
  for (size_t at = 0; at < bytes; ++at) to[at] = from[at] + (at < pixel ? 0 : to[at - pixel]);
}

void unfilter(const FilteredRows& rows) {
  for (int y = 0; y < kRows; ++y) {
    uint8_t* at = rows.first + y * rows.stride;
    for (const uint8_t* end = at + rows.row_bytes; at < end; ++at) {
      const int left = at[-rows.pixel_bytes], up = at[-rows.stride];
      const int corner = at[-rows.stride - rows.pixel_bytes];
      const int low = std::min(left, up), high = std::max(left, up);
      const int to_high = high - corner, to_low = corner - low;
      const int paeth = 2 * to_low <= to_high ? high : (2 * to_high <= to_low ? low : corner);
      *at += std::array{0, left, up, (left + up) / 2, paeth}[rows.filters[y]];
    }
  }
}

#endif

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(unfilter);
HWY_EXPORT(undo_sub);

void unfilter(const FilteredRows& rows) { HWY_DYNAMIC_DISPATCH(unfilter)(rows); }

void undo_sub(const uint8_t* from, size_t bytes, int pixel_bytes, uint8_t* to) {
  HWY_DYNAMIC_DISPATCH(undo_sub)(from, bytes, pixel_bytes, to);
}

}  // namespace safeio
#endif
