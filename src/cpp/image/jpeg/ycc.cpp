#include "image/jpeg/ycc.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/ycc.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/permutes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

#if SAFEIO_HAS_BLOCKS
namespace {

struct Colours {
  V16 red, green, blue;
};

/// Hides a constant from GCC 12, which would build its vector anew in each turn of a loop.
HWY_INLINE int16_t opaque(int16_t value) {
  asm("" : "+r"(value));
  return value;
}

/// libjpeg rounds 1.402 Cr, -0.34414 Cb - 0.71414 Cr and 1.772 Cb with 16-bit fractions. Taking out
/// whole multiples leaves constants that fit a lane, and that round all 256 values as those do.
class ColourMatrix {
 public:
  HWY_INLINE ColourMatrix()
      : centre_(hn::Set(D16(), opaque(128))),
        to_red_(hn::Set(D16(), opaque(13175))),
        to_green_(pair_of(-22554, 18734)),
        to_blue_(hn::Set(D16(), opaque(25298))),
        half_(hn::Set(D32(), 2 * opaque(16384))) {}

  [[nodiscard]] HWY_INLINE Colours convert(V16 luma, V16 blue, V16 red) const {
    const V16 cb = blue - centre_, cr = red - centre_;
    const V16 green = narrow_blocks(round_green(hn::InterleaveLower(D16(), cb, cr)),
                                    round_green(hn::InterleaveUpper(D16(), cb, cr)));
    return {luma + cr + hn::MulFixedPoint15(cr, to_red_), luma - cr + green,
            luma + cb + hn::MulFixedPoint15(cb, to_blue_)};
  }

 private:
  [[nodiscard]] HWY_INLINE V32 round_green(V16 pairs) const {
    return hn::ShiftRight<16>(multiply_pairs(pairs, to_green_) + half_);
  }

  V16 centre_, to_red_, to_green_, to_blue_;
  V32 half_;
};

HWY_INLINE V16 lower(V8 bytes) {
  return hn::BitCast(D16(), hn::InterleaveLower(D8(), bytes, hn::Zero(D8())));
}

HWY_INLINE V16 upper(V8 bytes) {
  return hn::BitCast(D16(), hn::InterleaveUpper(D8(), bytes, hn::Zero(D8())));
}

HWY_INLINE void store_rgb(V8 r, V8 g, V8 b, uint8_t* to) {
  hn::StoreInterleaved3(r, g, b, D8(), to);
}

HWY_INLINE void store_rgba(V8 r, V8 g, V8 b, uint8_t* to) {
  hn::StoreInterleaved4(r, g, b, hn::Set(D8(), 255), D8(), to);
}

template <int kChannels, void (*kStore)(V8, V8, V8, uint8_t*)>
void convert_pixels(const uint8_t* luma, const uint8_t* blue, const uint8_t* red, size_t count,
                    uint8_t* out) {
  const D8 d;
  const ColourMatrix matrix;
  for (size_t i = 0; i < count; i += 2 * kLanes16) {
    V8 r = hn::LoadU(d, luma + i), g = r, b = r;
    if (blue != nullptr) {
      const V8 cb = hn::LoadU(d, blue + i), cr = hn::LoadU(d, red + i);
      const Colours low = matrix.convert(lower(r), lower(cb), lower(cr));
      const Colours high = matrix.convert(upper(r), upper(cb), upper(cr));
      r = saturate_blocks(low.red, high.red);
      g = saturate_blocks(low.green, high.green);
      b = saturate_blocks(low.blue, high.blue);
    }
    kStore(r, g, b, out + kChannels * i);
  }
}

}  // namespace

void upsample_row(const uint8_t* nearer, const uint8_t* farther, size_t count, int16_t* sums,
                  uint8_t* out) {
  const D16 d;
  const V16 even_bias = hn::Set(d, farther != nullptr ? 8 : 4);
  const V16 odd_bias = hn::Set(d, farther != nullptr ? 7 : 8);
  if (farther == nullptr) farther = nearer;
  for (size_t i = 0; i < count; i += kLanes16) {
    const V16 near = load_bytes(nearer + i);
    hn::StoreU(near + near + near + load_bytes(farther + i), d, sums + 1 + i);
  }
  sums[0] = sums[1];
  sums[count + 1] = sums[count];
  for (size_t i = 0; i < count; i += kLanes16) {
    const V16 centre = hn::LoadU(d, sums + 1 + i), triple = centre + centre + centre;
    const V16 even = hn::ShiftRight<4>(triple + hn::LoadU(d, sums + i) + even_bias);
    const V16 odd = hn::ShiftRight<4>(triple + hn::LoadU(d, sums + 2 + i) + odd_bias);
    hn::StoreU(hn::BitCast(D8(), hn::Or(even, hn::ShiftLeft<8>(odd))), D8(), out + 2 * i);
  }
}

void convert_row(const uint8_t* luma, const uint8_t* blue, const uint8_t* red, size_t count,
                 int channels, uint8_t* out) {
  if (channels == 4) return convert_pixels<4, store_rgba>(luma, blue, red, count, out);
#if SAFEIO_MAY_PERMUTE
  if (has_byte_permutes()) return convert_pixels<3, store_permuted>(luma, blue, red, count, out);
#endif
  convert_pixels<3, store_rgb>(luma, blue, red, count, out);
}

#else

// Never called: without vector kernels, libjpeg decodes.
void upsample_row(const uint8_t*, const uint8_t*, size_t, int16_t*, uint8_t*) {}
void convert_row(const uint8_t*, const uint8_t*, const uint8_t*, size_t, int, uint8_t*) {}

#endif

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(upsample_row);
HWY_EXPORT(convert_row);

void jpeg::upsample_row(const uint8_t* nearer, const uint8_t* farther, size_t count, int16_t* sums,
                        uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(upsample_row)(nearer, farther, count, sums, out);
}

void jpeg::convert_row(const uint8_t* luma, const uint8_t* blue, const uint8_t* red, size_t count,
                       int channels, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(convert_row)(luma, blue, red, count, channels, out);
}

}  // namespace safeio
#endif
