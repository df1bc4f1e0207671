#include "image/kernels/blend.h"

#include <cmath>

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/blend.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "image/kernels/blocks-inl.h"

#undef SAFEIO_INLINED
#define SAFEIO_INLINED HWY_ATTR __attribute__((always_inline))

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

  /// The bytes of a vector's pixels.
  [[nodiscard]] ptrdiff_t step() const { return ptrdiff_t{kLanes} * channels_; }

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
  int channels_;
};

/// Vectors in flight at once. Each is one long chain of dependent steps, so one alone would leave
/// the processor waiting.
constexpr int kAbreast = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 3;
static_assert(sizeof(VI) * kAbreast <= Scratch::kSlack);

/// Calls `work(k)` for each vector in flight, unrolled so that they all stay in registers.
template <class Work>
HWY_INLINE void abreast(const Work& work) {
#pragma GCC unroll 4
  for (ptrdiff_t k = 0; k < kAbreast; ++k) work(k);
}

/// Consecutive pixels on their way through the blends.
template <bool kTruncate>
class Colours {
 public:
  HWY_INLINE Colours(const uint8_t* from, const Packer& packer, const Blends& blends) {
    abreast([&](ptrdiff_t k) SAFEIO_INLINED {
      const VI pixels = packer.load(from + k * packer.step());
      values_[k][0] = channel(pixels);
      values_[k][1] = channel(hn::ShiftRight<8>(pixels));
      values_[k][2] = channel(hn::ShiftRight<16>(pixels));
    });
    for (const Blend& blend : blends.list) {
      const VF gain = hn::Set(DF(), blend.gain);
      if (blend.grey_gain != 0) {
        abreast([&](ptrdiff_t k) SAFEIO_INLINED {
          const VF bias = grey(k, blends) * hn::Set(DF(), blend.grey_gain);
          for (VF& v : values_[k]) v = whole(v * gain + bias);
        });
      } else if (blend.gain == 1) {
        change([&](VF v, int c) SAFEIO_INLINED { return v + hn::Set(DF(), blend.bias[c]); });
      } else {
        change([&](VF v, int c)
                   SAFEIO_INLINED { return whole(v * gain + hn::Set(DF(), blend.bias[c])); });
      }
      if (blend.gain >= 0 && blend.gain < 1) continue;  // It lies between two valid values.
      change([](VF v, int) SAFEIO_INLINED {
        return hn::Min(hn::Max(v, hn::Zero(DF())), hn::Set(DF(), 255.0F));
      });
    }
  }

  [[nodiscard]] HWY_INLINE VF grey(ptrdiff_t k, const Blends& blends) const {
    const auto& weights = blends.grey_weights;
    return whole(values_[k][0] * hn::Set(DF(), weights[0]) +
                 values_[k][1] * hn::Set(DF(), weights[1]) +
                 values_[k][2] * hn::Set(DF(), weights[2]));
  }

  /// The fourth byte of each lane is 0.
  [[nodiscard]] HWY_INLINE VI packed(ptrdiff_t k) const {
    // Adding 2^23 leaves a whole number in the low bits, with none of a conversion's checks.
    const VF sum = values_[k][0] + values_[k][1] * hn::Set(DF(), 256.0F);
    const auto low_bits = [](VF v) SAFEIO_INLINED {
      return hn::BitCast(DI(), v + hn::Set(DF(), 0x1p23F));
    };
    return hn::Or(hn::And(low_bits(sum), hn::Set(DI(), 0xFFFF)),
                  hn::ShiftLeft<16>(low_bits(values_[k][2])));
  }

 private:
  template <class Change>
  HWY_INLINE void change(const Change& changed) {
    abreast([&](ptrdiff_t k) SAFEIO_INLINED {
      values_[k][0] = changed(values_[k][0], 0);
      values_[k][1] = changed(values_[k][1], 1);
      values_[k][2] = changed(values_[k][2], 2);
    });
  }

  static HWY_INLINE VF channel(VI pixels) {
    return hn::ConvertTo(DF(), hn::And(pixels, hn::Set(DI(), 0xFF)));
  }
  static HWY_INLINE VF whole(VF v) { return kTruncate ? hn::Floor(v) : hn::Round(v); }

  VF values_[kAbreast][3];
};

template <bool kTruncate>
double sum_rows(const View image, const Blends blends) {
  const Packer packer(image.channels);
  double total = 0;
  for (int y = 0; y < image.height; ++y) {
    const uint8_t* row = image.row(y);
    VF sum = hn::Zero(DF());
    for (ptrdiff_t x = 0; x < image.width; x += ptrdiff_t{kAbreast} * kLanes) {
      const Colours<kTruncate> colours(row + x * image.channels, packer, blends);
      abreast([&](ptrdiff_t k) SAFEIO_INLINED {
        const ptrdiff_t left = image.width - x - k * kLanes;
        if (HWY_LIKELY(left >= kLanes)) {
          sum += colours.grey(k, blends);
        } else if (left > 0) {
          sum += hn::IfThenElseZero(hn::FirstN(DF(), left), colours.grey(k, blends));
        }
      });
    }
    total += hn::GetLane(hn::SumOfLanes(DF(), sum));
  }
  return total;
}

template <bool kTruncate>
void blend_rows(const View in, const Blends blends, const View out) {
  const Packer packer(in.channels);
  const ptrdiff_t step = packer.step(), end = ptrdiff_t{in.width} * in.channels;
  for (int y = 0; y < in.height; ++y) {
    const uint8_t* from = in.row(y);
    uint8_t* to = out.row(y);
    for (ptrdiff_t i = 0; i < end; i += kAbreast * step) {
      const Colours<kTruncate> colours(from + i, packer, blends);
      abreast([&](ptrdiff_t k) SAFEIO_INLINED {
        VI pixels = colours.packed(k);
        if (in.channels == 4) {
          pixels =
              hn::Or(pixels, hn::AndNot(hn::Set(DI(), 0xFFFFFF), packer.load(from + i + k * step)));
        }
        packer.store(pixels, to + i + k * step);
      });
    }
  }
}

}  // namespace

int64_t sum_greys(const View& image, const Blends& blends) {
  return std::llrint((blends.truncate ? sum_rows<true> : sum_rows<false>)(image, blends));
}

void apply_blends(const View& in, const Blends& blends, const View& out) {
  (blends.truncate ? blend_rows<true> : blend_rows<false>)(in, blends, out);
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(sum_greys);
HWY_EXPORT(apply_blends);

int64_t sum_greys(const View& image, const Blends& blends) {
  return HWY_DYNAMIC_DISPATCH(sum_greys)(image, blends);
}

void apply_blends(const View& in, const Blends& blends, const View& out) {
  HWY_DYNAMIC_DISPATCH(apply_blends)(in, blends, out);
}

}  // namespace safeio
#endif
