#include "image/kernels/blend.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/blend.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "image/kernels/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using DF = hn::ScalableTag<float>;
using DI = hn::RebindToSigned<DF>;
using VF = hn::Vec<DF>;
using VI = hn::Vec<DI>;
constexpr int kLanes = hn::MaxLanes(DF());

/// Moves pixels between memory and 32-bit lanes, whose bytes are red, green, blue and alpha. Both
/// directions touch a whole vector of memory.
class Packer {
 public:
  explicit Packer(int channels) : channels_(channels) {
    for (int i = 0; i < kLanes; ++i) {
      spread_words_[i] = i / 4 * channels + i % 4 % channels;
      gather_words_[i] = std::min(i / channels * 4 + i % channels, kLanes - 1);
    }
    for (int i = 0; i < 4 * kLanes; ++i) {
      const int byte = i % 16;
      spread_bytes_[i] = static_cast<uint8_t>(byte / 4 * channels + byte % 4 % channels);
      gather_bytes_[i] = static_cast<uint8_t>((byte / channels * 4 + byte % channels) % 16);
    }
  }

  [[nodiscard]] HWY_INLINE VI load(const uint8_t* from) const {
#if SAFEIO_HAS_BLOCKS
    const VI words = hn::BitCast(DI(), hn::LoadU(D8(), from));
    const VI blocks = hn::TableLookupLanes(words, hn::SetTableIndices(DI(), spread_words_));
    return hn::TableLookupBytes(blocks, hn::BitCast(DI(), hn::Load(D8(), spread_bytes_)));
#else
    HWY_ALIGN int32_t pixels[kLanes] = {};
    for (ptrdiff_t i = 0; i < kLanes; ++i) std::memcpy(pixels + i, from + i * channels_, 4);
    return hn::Load(DI(), pixels);
#endif
  }

  HWY_INLINE void store(VI pixels, uint8_t* to) const {
#if SAFEIO_HAS_BLOCKS
    const VI blocks =
        hn::TableLookupBytes(pixels, hn::BitCast(DI(), hn::Load(D8(), gather_bytes_)));
    const VI words = hn::TableLookupLanes(blocks, hn::SetTableIndices(DI(), gather_words_));
    hn::StoreU(hn::BitCast(D8(), words), D8(), to);
#else
    HWY_ALIGN int32_t lanes[kLanes];
    hn::Store(pixels, DI(), lanes);
    for (ptrdiff_t i = 0; i < kLanes; ++i) std::memcpy(to + i * channels_, lanes + i, 4);
#endif
  }

 private:
  HWY_ALIGN int32_t spread_words_[kLanes], gather_words_[kLanes];
  HWY_ALIGN uint8_t spread_bytes_[4 * kLanes], gather_bytes_[4 * kLanes];
  [[maybe_unused]] int channels_;
};

/// One vector of pixels on its way through the blends.
template <bool kTruncate>
struct Colours {
  HWY_INLINE Colours(VI pixels, const Blends& blends)
      : red(channel(pixels)),
        green(channel(hn::ShiftRight<8>(pixels))),
        blue(channel(hn::ShiftRight<16>(pixels))) {
    for (const Blend& blend : blends.list) {
      const VF gain = hn::Set(DF(), blend.gain);
      if (blend.grey_gain != 0) {
        const VF bias = grey(blends) * hn::Set(DF(), blend.grey_gain);
        mix(gain, bias, bias, bias);
      } else {
        mix(gain, hn::Set(DF(), blend.bias[0]), hn::Set(DF(), blend.bias[1]),
            hn::Set(DF(), blend.bias[2]));
      }
    }
  }

  [[nodiscard]] HWY_INLINE VF grey(const Blends& blends) const {
    const auto& weights = blends.grey_weights;
    return whole(red * hn::Set(DF(), weights[0]) + green * hn::Set(DF(), weights[1]) +
                 blue * hn::Set(DF(), weights[2]));
  }

  /// With the alpha of `original`.
  [[nodiscard]] HWY_INLINE VI packed(VI original) const {
    const VI alpha = hn::AndNot(hn::Set(DI(), 0xFFFFFF), original);
    return hn::Or(hn::Or(alpha, integer(red)),
                  hn::Or(hn::ShiftLeft<8>(integer(green)), hn::ShiftLeft<16>(integer(blue))));
  }

  VF red, green, blue;

 private:
  HWY_INLINE void mix(VF gain, VF to_red, VF to_green, VF to_blue) {
    red = pixel(red * gain + to_red);
    green = pixel(green * gain + to_green);
    blue = pixel(blue * gain + to_blue);
  }

  static HWY_INLINE VF channel(VI pixels) {
    return hn::ConvertTo(DF(), hn::And(pixels, hn::Set(DI(), 0xFF)));
  }
  static HWY_INLINE VF whole(VF v) { return kTruncate ? hn::Floor(v) : hn::Round(v); }
  static HWY_INLINE VF pixel(VF v) {
    return whole(hn::Min(hn::Max(v, hn::Zero(DF())), hn::Set(DF(), 255.0F)));
  }
  /// Adding 2^23 leaves a whole number in the low bits, with none of a conversion's range checks.
  static HWY_INLINE VI integer(VF v) {
    return hn::And(hn::BitCast(DI(), v + hn::Set(DF(), 0x1p23F)), hn::Set(DI(), 0xFF));
  }
};

template <bool kTruncate>
double sum_greys(const View image, const Blends blends) {
  const Packer packer(image.channels);
  double total = 0;
  for (int y = 0; y < image.height; ++y) {
    const uint8_t* row = image.row(y);
    VF sum = hn::Zero(DF());
    for (ptrdiff_t x = 0; x < image.width; x += kLanes) {
      const VF grey =
          Colours<kTruncate>(packer.load(row + x * image.channels), blends).grey(blends);
      const ptrdiff_t left = image.width - x;
      sum += HWY_LIKELY(left >= kLanes) ? grey : hn::IfThenElseZero(hn::FirstN(DF(), left), grey);
    }
    total += hn::GetLane(hn::SumOfLanes(DF(), sum));
  }
  return total;
}

template <bool kTruncate>
void blend_rows(const View in, const Blends blends, const View out) {
  const Packer packer(in.channels);
  const ptrdiff_t step = ptrdiff_t{kLanes} * in.channels, end = ptrdiff_t{in.width} * in.channels;
  for (int y = 0; y < in.height; ++y) {
    const uint8_t* from = in.row(y);
    uint8_t* to = out.row(y);
    for (ptrdiff_t i = 0; i < end; i += step) {
      const VI pixels = packer.load(from + i);
      packer.store(Colours<kTruncate>(pixels, blends).packed(pixels), to + i);
    }
  }
}

}  // namespace

float mean_grey(const View& image, const Blends& blends) {
  const double sum = (blends.truncate ? sum_greys<true> : sum_greys<false>)(image, blends);
  return static_cast<float>(sum / static_cast<double>(image.size().area()));
}

void apply_blends(const View& in, const Blends& blends, const View& out) {
  (blends.truncate ? blend_rows<true> : blend_rows<false>)(in, blends, out);
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(mean_grey);
HWY_EXPORT(apply_blends);

float mean_grey(const View& image, const Blends& blends) {
  return HWY_DYNAMIC_DISPATCH(mean_grey)(image, blends);
}

void apply_blends(const View& in, const Blends& blends, const View& out) {
  HWY_DYNAMIC_DISPATCH(apply_blends)(in, blends, out);
}

}  // namespace safeio
#endif
