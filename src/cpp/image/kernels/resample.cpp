#include "image/kernels/resample.h"

#include "image/kernels/align.h"
#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/resample.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/permutes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {
namespace {

// Rows are filtered across into 16-bit values, which are kept in a ring and then combined down.
// cv::resize keeps 7 bits of fraction in between; torchvision rounds to whole grey levels.

#if SAFEIO_HAS_BLOCKS

/// Filters rows across. A block loads 16 source bytes and makes four output values from them, so
/// one shuffle lines up a pair of taps for each. When four neighbouring values lie too far apart
/// for that, a block makes the channels of just one pixel, and the row is packed afterwards. With
/// byte permutes, two loads serve all the blocks of a round.
class RowFilter {
 public:
  RowFilter(const Taps& taps, int width, int channels, bool linear, Scratch& scratch)
      : taps_(taps), width_(width), channels_(channels), linear_(linear) {
    const int pixels_a_block = channels == 1 ? 4 : channels == 3 ? 2 : 1;
    for (int x = 0; x < width; ++x) {
      const int apart = taps.first[std::min(x + pixels_a_block - 1, width - 1)] - taps.first[x];
      spread_ = spread_ || (apart + 2) * channels > 16;
    }
    const int lanes_a_pixel = spread_ ? 4 : channels;
    const size_t values = size_t(width) * lanes_a_pixel;
    rounds_ = (values + kLanes16 - 1) / kLanes16;
    const size_t blocks = 2 * kBlocks * rounds_, pairs = taps.count / 2;
    shuffles_ = align_to_line(scratch.reserve(blocks * (16 + 16 * pairs + 4)));
    weights_ = reinterpret_cast<int16_t*>(shuffles_ + 16 * blocks);
    offsets_ = reinterpret_cast<int32_t*>(weights_ + 8 * blocks * pairs);

    int x = 0, c = 0;
    for (size_t block = 0; block < blocks; ++block) {
      // A round makes two vectors, whose blocks `narrow_blocks` takes in turns.
      const size_t round = block / (2 * kBlocks), vector = block % 2;
      const size_t within = block % (2 * kBlocks) / 2,
                   slot = (2 * round + vector) * kBlocks + within;
      const int base = offsets_[slot] = taps.first[std::min(x, width - 1)] * channels;
      for (size_t lane = 0; lane < 4; ++lane) {
        const int pixel = std::min(x, width - 1);
        const uint32_t at = taps.first[pixel] * channels + std::min(c, channels - 1) - base;
        const uint32_t shuffle = 0x80008000 | at | (at + channels) << 16;
        std::memcpy(shuffles_ + 16 * slot + 4 * lane, &shuffle, 4);
        for (size_t pair = 0; pair < pairs; ++pair) {
          const size_t to = ((round * pairs + pair) * 2 + vector) * kBlocks + within;
          std::memcpy(weights_ + 8 * to + 2 * lane,
                      taps.weights + size_t(pixel) * taps.count + 2 * pair, 4);
        }
        if (++c == lanes_a_pixel) {
          c = 0;
          ++x;
        }
      }
    }
#if SAFEIO_MAY_PERMUTE
    permuted_ = has_byte_permutes() && number_from_rounds();
#endif
  }

  /// The values that `run` may write.
  [[nodiscard]] size_t capacity() const { return rounds_ * kLanes16; }

  /// How far past a row's last pixel `run` may read.
  [[nodiscard]] size_t overread() const {
    return size_t(taps_.count) * channels_ + (permuted_ ? kRoundBytes : 16);
  }

  /// Filters `kRows` rows at once, which share the loads of their shuffles and weights.
  template <size_t kRows>
  void run(std::array<const uint8_t*, kRows> rows, std::array<int16_t*, kRows> outs) const {
#if SAFEIO_MAY_PERMUTE
    if (permuted_) return run_with<Permuted>(rows, outs);
#endif
    run_with<Gathered>(rows, outs);
  }

 private:
  static constexpr int kRoundBytes = 128;  ///< What one permute reaches.

  template <class Taken, size_t kRows>
  void run_with(std::array<const uint8_t*, kRows> rows, std::array<int16_t*, kRows> outs) const {
    // Copies, since for all that the compiler knows a vector store could change a member.
    Cursor<Taken> at{offsets_, shuffles_, weights_};
    const size_t values = capacity();
    if (linear_) {
      for (size_t i = 0; i < values; i += kLanes16, at.next_round()) {
        const Taken low = at.take(0), high = at.take(1);
        for (size_t r = 0; r < kRows; ++r) {
          hn::StoreU(narrow_blocks(hn::ShiftRight<4>(low.products(rows[r])),
                                   hn::ShiftRight<4>(high.products(rows[r]))),
                     D16(), outs[r] + i);
        }
      }
    } else {
      const int precision = taps_.precision;
      const ptrdiff_t step = 2 * ptrdiff_t{channels_}, end = step * (taps_.count / 2);
      for (size_t i = 0; i < values; i += kLanes16, at.next_round()) {
        V32 sums[kRows][2];
        for (auto& sum : sums) sum[0] = sum[1] = hn::Set(D32(), 1 << (precision - 1));
        for (ptrdiff_t tap = 0; tap < end; tap += step) {
          const Taken low = at.take(0), high = at.take(1);
          for (size_t r = 0; r < kRows; ++r) {
            sums[r][0] = sums[r][0] + low.products(rows[r] + tap);
            sums[r][1] = sums[r][1] + high.products(rows[r] + tap);
          }
        }
        for (size_t r = 0; r < kRows; ++r) {
          const V16 levels = narrow_blocks(hn::ShiftRightSame(sums[r][0], precision),
                                           hn::ShiftRightSame(sums[r][1], precision));
          hn::StoreU(hn::Min(hn::Max(levels, hn::Zero(D16())), hn::Set(D16(), 255)), D16(),
                     outs[r] + i);
        }
      }
    }
    if (!spread_) return;
    for (int16_t* out : outs) {
      for (ptrdiff_t x = 1; x < width_; ++x) {
        if (channels_ == 1) out[x] = out[4 * x];
        if (channels_ == 3) std::memmove(out + 3 * x, out + 4 * x, 8);
      }
    }
  }

  /// What one vector needs for one pair of taps.
  struct Gathered {
    std::array<int32_t, kBlocks> offsets;
    V8 shuffle;
    V16 weights;

    HWY_INLINE void place(const int32_t* round, size_t vector) {
      for (size_t i = 0; i < kBlocks; ++i) offsets[i] = round[vector * kBlocks + i];
    }

    HWY_INLINE V32 products(const uint8_t* row) const {
      const V8 pairs = hn::TableLookupBytesOr0(gather_blocks(D8(), row, offsets.data()), shuffle);
      return multiply_pairs(hn::BitCast(D16(), pairs), weights);
    }
  };

#if SAFEIO_MAY_PERMUTE
  /// The same, where both vectors of a round take their bytes from one stretch of the row.
  struct Permuted {
    int32_t offset;
    V8 shuffle;
    V16 weights;

    HWY_INLINE void place(const int32_t* round, size_t /*vector*/) { offset = round[0]; }

    HWY_INLINE V32 products(const uint8_t* row) const {
      const V8 low = hn::LoadU(D8(), row + offset), high = hn::LoadU(D8(), row + offset + 64);
      const V8 pairs = permute_bytes(low, high, shuffle, 0x5555555555555555);
      return multiply_pairs(hn::BitCast(D16(), pairs), weights);
    }
  };

  /// Makes the shuffles count from their round's first byte, if every round is short enough.
  bool number_from_rounds() {
    constexpr size_t kSlots = 2 * kBlocks;
    for (size_t first = 0; first < kSlots * rounds_; first += kSlots) {
      if (offsets_[first + kSlots - 1] - offsets_[first] + 16 > kRoundBytes) return false;
    }
    const hn::Full128<uint8_t> d;
    for (size_t slot = 0; slot < kSlots * rounds_; ++slot) {
      const auto ahead = static_cast<uint8_t>(offsets_[slot] - offsets_[slot / kSlots * kSlots]);
      hn::Store(hn::Load(d, shuffles_ + 16 * slot) + hn::Set(d, ahead), d, shuffles_ + 16 * slot);
    }
    return true;
  }
#endif

  template <class Taken>
  struct Cursor {
    const int32_t* offsets;
    const uint8_t* shuffles;
    const int16_t* weights;

    HWY_INLINE Taken take(size_t vector) {
      Taken taken{{}, hn::LoadU(D8(), shuffles + 16 * kBlocks * vector), hn::LoadU(D16(), weights)};
      taken.place(offsets, vector);
      weights += kLanes16;
      return taken;
    }

    HWY_INLINE void next_round() {
      offsets += 2 * kBlocks;
      shuffles += 32 * kBlocks;
    }
  };

  Taps taps_;
  int width_, channels_;
  bool linear_, spread_ = false, permuted_ = false;
  size_t rounds_;
  uint8_t* shuffles_;
  int16_t* weights_;
  int32_t* offsets_;
};

// These two write up to a vector past `count`: into the next row, or the image's slack.

void combine_linear(const int16_t* const* rows, const int16_t* weights, size_t count,
                    uint8_t* out) {
  const V16 upper = hn::Set(D16(), weights[0]), lower = hn::Set(D16(), weights[1]);
  const int16_t *above = rows[0], *below = rows[1];
  const auto levels = [&](size_t i) HWY_ATTR {
    const V16 sum = hn::MulHigh(hn::LoadU(D16(), above + i), upper) +
                    hn::MulHigh(hn::LoadU(D16(), below + i), lower);
    return hn::MulFixedPoint15(sum, hn::Set(D16(), 1 << 13));  // A quarter, rounded.
  };
  size_t i = 0;
  for (; i + kLanes16 < count; i += 2 * kLanes16)
    hn::StoreU(saturate_in_order(levels(i), levels(i + kLanes16)), D8(), out + i);
  if (i < count) store_bytes(levels(i), out + i);
}

void combine(const int16_t* const* rows, const int16_t* weights, const Taps& taps, size_t count,
             uint8_t* out) {
  const int precision = taps.precision, tap_count = taps.count;
  for (size_t i = 0; i < count; i += kLanes16) {
    V32 low = hn::Set(D32(), 1 << (precision - 1)), high = low;
    for (int tap = 0; tap < tap_count; tap += 2) {
      const V16 a = hn::LoadU(D16(), rows[tap] + i), b = hn::LoadU(D16(), rows[tap + 1] + i);
      const V16 pair = pair_of(weights[tap], weights[tap + 1]);
      low = low + multiply_pairs(hn::InterleaveLower(D16(), a, b), pair);
      high = high + multiply_pairs(hn::InterleaveUpper(D16(), a, b), pair);
    }
    store_bytes(
        narrow_blocks(hn::ShiftRightSame(low, precision), hn::ShiftRightSame(high, precision)),
        out + i);
  }
}

#else  // The same arithmetic, one value at a time.

class RowFilter {
 public:
  RowFilter(const Taps& taps, int width, int channels, bool linear, Scratch& /*scratch*/)
      : taps_(taps), width_(width), channels_(channels), linear_(linear) {}

  [[nodiscard]] size_t capacity() const { return width_ * channels_; }
  [[nodiscard]] size_t overread() const { return taps_.count * channels_; }

  template <size_t kRows>
  void run(std::array<const uint8_t*, kRows> rows, std::array<int16_t*, kRows> outs) const {
    for (size_t r = 0; r < kRows; ++r) run_one(rows[r], outs[r]);
  }

 private:
  void run_one(const uint8_t* row, int16_t* out) const {
    for (size_t i = 0; i < capacity(); ++i) {
      const size_t x = i / channels_;
      const uint8_t* pixels = row + taps_.first[x] * channels_ + i % channels_;
      int sum = 0;
      for (int tap = 0; tap < taps_.count; ++tap) {
        sum += pixels[tap * channels_] * taps_.weights[x * taps_.count + tap];
      }
      const int level = (sum + (1 << (taps_.precision - 1))) >> taps_.precision;
      out[i] = static_cast<int16_t>(linear_ ? sum >> 4 : std::clamp(level, 0, 255));
    }
  }

  Taps taps_;
  size_t width_, channels_;
  bool linear_;
};

void combine_linear(const int16_t* const* rows, const int16_t* weights, size_t count,
                    uint8_t* out) {
  for (size_t i = 0; i < count; ++i) {
    out[i] = static_cast<uint8_t>(
        ((rows[0][i] * weights[0] >> 16) + (rows[1][i] * weights[1] >> 16) + 2) >> 2);
  }
}

void combine(const int16_t* const* rows, const int16_t* weights, const Taps& taps, size_t count,
             uint8_t* out) {
  for (size_t i = 0; i < count; ++i) {
    int sum = 1 << (taps.precision - 1);
    for (int tap = 0; tap < taps.count; ++tap) sum += rows[tap][i] * weights[tap];
    out[i] = static_cast<uint8_t>(std::clamp(sum >> taps.precision, 0, 255));
  }
}

#endif

}  // namespace

void resample(const View& in, const Axis& across, const Axis& down, Rect window, const View& out,
              Workspace& workspace, RowSink* sink) {
  const bool linear = across.kernel == Kernel::Linear;
  const RowFilter filter(across.taps(window.x, window.width, false, workspace.temporary[0]),
                         window.width, in.channels, linear, workspace.temporary[1]);
  const Taps taps = down.taps(window.y, window.height, true, workspace.temporary[2]);

  // Very wide filters would read past a view's slack, so they read a copy of each row.
  const bool copy = filter.overread() > Scratch::kSlack;
  const size_t ring_rows = taps.count + 1, stride = filter.capacity();
  const size_t copy_bytes = copy ? in.row_bytes() + filter.overread() : 0;
  uint8_t* memory = workspace.temporary[3].reserve(ring_rows * (8 + 2 * stride) + copy_bytes);
  auto* rows = reinterpret_cast<const int16_t**>(memory);
  auto* ring = align_to_line(reinterpret_cast<int16_t*>(rows + ring_rows));
  auto* copied = reinterpret_cast<uint8_t*>(ring + ring_rows * stride);
  const auto slot = [&](int source) {
    return ring + unsigned(source) % unsigned(ring_rows) * stride;
  };

  int filtered = 0;  // Source rows before this one are in the ring, or no longer needed.
  for (int y = 0; y < out.height; ++y) {
    for (int tap = 0; tap < taps.count; ++tap) {
      const int source = std::clamp(taps.first[y] + tap, 0, in.height - 1);
      rows[tap] = slot(source);
      if (source < filtered) continue;
      const bool next_is_needed =
          tap + 1 < taps.count || (y + 1 < out.height && taps.first[y + 1] <= source + 1);
      if (next_is_needed && source + 1 < in.height && !copy) {
        filter.run<2>({in.row(source), in.row(source + 1)}, {slot(source), slot(source + 1)});
        filtered = source + 2;
        continue;
      }
      if (copy) std::memcpy(copied, in.row(source), in.row_bytes());
      filter.run<1>({copy ? copied : in.row(source)}, {slot(source)});
      filtered = source + 1;
    }
    const int16_t* weights = taps.weights + size_t(y) * taps.count;
    if (linear) {
      combine_linear(rows, weights, out.row_bytes(), out.row(y));
    } else {
      combine(rows, weights, taps, out.row_bytes(), out.row(y));
    }
    if (sink != nullptr) sink->take(out.part({0, y, out.width, 1}));
  }
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(resample);

void resample(const View& in, const Axis& across, const Axis& down, Rect window, const View& out,
              Workspace& workspace, RowSink* sink) {
  HWY_DYNAMIC_DISPATCH(resample)(in, across, down, window, out, workspace, sink);
}

}  // namespace safeio
#endif
