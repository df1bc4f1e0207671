#include "image/kernels/resample.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/resample.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {
namespace {

// Rows are filtered across into 16-bit values, which are kept in a ring and then combined down.
// cv::resize keeps 7 bits of fraction in between; torchvision rounds to whole grey levels.

#if SAFEIO_HAS_BLOCKS

template <class D>
HWY_INLINE hn::Vec<D> gather_blocks(D d, const uint8_t* row, const int32_t* offsets) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    return hn::LoadU(d, row + offsets[0]);
  } else {
    const hn::Half<D> half;
    const auto upper = gather_blocks(half, row, offsets + hn::MaxLanes(half) / 16);
    return hn::Combine(d, upper, gather_blocks(half, row, offsets));
  }
}

/// Filters rows across. A block loads 16 source bytes and makes four output values from them, so
/// one shuffle lines up a pair of taps for each. When four neighbouring values lie too far apart
/// for that, a block makes the channels of just one pixel, and the row is packed afterwards.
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
    shuffles_ = scratch.reserve(blocks * (16 + 16 * pairs + 4));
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
  }

  /// The values that `run` may write.
  [[nodiscard]] size_t capacity() const { return rounds_ * kLanes16; }

  /// How far past a row's last pixel `run` may read.
  [[nodiscard]] size_t overread() const { return size_t(taps_.count) * channels_ + 16; }

  void run(const uint8_t* row, int16_t* out) const {
    const int16_t* weights = weights_;
    if (linear_) {
      for (size_t round = 0; round < rounds_; ++round, weights += 2 * kLanes16) {
        const V32 low = hn::ShiftRight<4>(products(row, 2 * round, weights));
        const V32 high = hn::ShiftRight<4>(products(row, 2 * round + 1, weights + kLanes16));
        hn::StoreU(narrow_blocks(low, high), D16(), out + round * kLanes16);
      }
    } else {
      const int precision = taps_.precision;
      for (size_t round = 0; round < rounds_; ++round) {
        V32 low = hn::Set(D32(), 1 << (precision - 1)), high = low;
        for (int tap = 0; tap < taps_.count; tap += 2, weights += 2 * kLanes16) {
          low = low + products(row + tap * channels_, 2 * round, weights);
          high = high + products(row + tap * channels_, 2 * round + 1, weights + kLanes16);
        }
        const V16 levels =
            narrow_blocks(hn::ShiftRightSame(low, precision), hn::ShiftRightSame(high, precision));
        hn::StoreU(hn::Min(hn::Max(levels, hn::Zero(D16())), hn::Set(D16(), 255)), D16(),
                   out + round * kLanes16);
      }
    }
    if (!spread_) return;
    for (ptrdiff_t x = 1; x < width_; ++x) {
      if (channels_ == 1) out[x] = out[4 * x];
      if (channels_ == 3) std::memmove(out + 3 * x, out + 4 * x, 8);
    }
  }

 private:
  HWY_INLINE V32 products(const uint8_t* row, size_t vector, const int16_t* weights) const {
    const V8 bytes = gather_blocks(D8(), row, offsets_ + vector * kBlocks);
    const V8 pairs =
        hn::TableLookupBytesOr0(bytes, hn::LoadU(D8(), shuffles_ + 16 * kBlocks * vector));
    return multiply_pairs(hn::BitCast(D16(), pairs), hn::LoadU(D16(), weights));
  }

  Taps taps_;
  int width_, channels_;
  bool linear_, spread_ = false;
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
  for (size_t i = 0; i < count; i += kLanes16) {
    const V16 sum = hn::MulHigh(hn::LoadU(D16(), above + i), upper) +
                    hn::MulHigh(hn::LoadU(D16(), below + i), lower);
    store_bytes(hn::ShiftRight<2>(sum + hn::Set(D16(), 2)), out + i);
  }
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

  void run(const uint8_t* row, int16_t* out) const {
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

 private:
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
              Workspace& workspace) {
  const bool linear = across.kernel == Kernel::Linear;
  const RowFilter filter(across.taps(window.x, window.width, false, workspace.temporary[0]),
                         window.width, in.channels, linear, workspace.temporary[1]);
  const Taps taps = down.taps(window.y, window.height, true, workspace.temporary[2]);

  // Very wide filters would read past a view's slack, so they read a copy of each row.
  const bool copy = filter.overread() > Scratch::kSlack;
  const size_t ring_rows = taps.count, stride = filter.capacity();
  const size_t copy_bytes = copy ? in.row_bytes() + filter.overread() : 0;
  uint8_t* memory = workspace.temporary[3].reserve(ring_rows * (8 + 2 * stride) + copy_bytes);
  auto* rows = reinterpret_cast<const int16_t**>(memory);
  auto* ring = reinterpret_cast<int16_t*>(rows + ring_rows);
  auto* copied = reinterpret_cast<uint8_t*>(ring + ring_rows * stride);

  int filtered = 0;  // Source rows before this one are in the ring, or no longer needed.
  for (int y = 0; y < out.height; ++y) {
    for (int tap = 0; tap < taps.count; ++tap) {
      const int source = std::clamp(taps.first[y] + tap, 0, in.height - 1);
      int16_t* slot = ring + static_cast<unsigned>(source) % unsigned(ring_rows) * stride;
      rows[tap] = slot;
      if (source < filtered) continue;
      if (copy) std::memcpy(copied, in.row(source), in.row_bytes());
      filter.run(copy ? copied : in.row(source), slot);
      filtered = source + 1;
    }
    const int16_t* weights = taps.weights + size_t(y) * taps.count;
    if (linear) {
      combine_linear(rows, weights, out.row_bytes(), out.row(y));
    } else {
      combine(rows, weights, taps, out.row_bytes(), out.row(y));
    }
  }
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(resample);

void resample(const View& in, const Axis& across, const Axis& down, Rect window, const View& out,
              Workspace& workspace) {
  HWY_DYNAMIC_DISPATCH(resample)(in, across, down, window, out, workspace);
}

}  // namespace safeio
#endif
