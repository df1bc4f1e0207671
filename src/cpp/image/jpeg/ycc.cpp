#include "image/jpeg/ycc.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/ycc.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

#if SAFEIO_HAS_BLOCKS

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
  const D16 d;
  const hn::Rebind<uint8_t, D16> bytes;
  for (size_t i = 0; i < count; i += kLanes16) {
    V16 r = load_bytes(luma + i), g = r, b = r;
    if (blue != nullptr) {
      // libjpeg rounds 1.402 Cr, -0.34414 Cb - 0.71414 Cr and 1.772 Cb with 16-bit fractions.
      // Taking out whole multiples leaves constants that fit a lane.
      const V16 cb = load_bytes(blue + i) - hn::Set(d, 128),
                cr = load_bytes(red + i) - hn::Set(d, 128);
      const auto round_green = [](V16 pairs) HWY_ATTR {
        return hn::ShiftRight<16>(multiply_pairs(pairs, pair_of(-22554, 18734)) +
                                  hn::Set(D32(), 32768));
      };
      r = r + cr + hn::ShiftRight<1>(hn::MulHigh(cr + cr, hn::Set(d, 26345)) + hn::Set(d, 1));
      g = g - cr +
          narrow_blocks(round_green(hn::InterleaveLower(d, cb, cr)),
                        round_green(hn::InterleaveUpper(d, cb, cr)));
      b = b + cb + cb + hn::ShiftRight<1>(hn::MulHigh(cb + cb, hn::Set(d, -14942)) + hn::Set(d, 1));
    }
    if (channels == 3) {
      hn::StoreInterleaved3(saturate_bytes(r), saturate_bytes(g), saturate_bytes(b), bytes,
                            out + 3 * i);
    } else {
      hn::StoreInterleaved4(saturate_bytes(r), saturate_bytes(g), saturate_bytes(b),
                            hn::Set(bytes, 255), bytes, out + 4 * i);
    }
  }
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
