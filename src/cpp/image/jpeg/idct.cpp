#include "image/jpeg/idct.h"

#include "image/jpeg/entropy.h"
#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/idct.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

bool has_vector_kernels() { return SAFEIO_HAS_BLOCKS; }

#if SAFEIO_HAS_BLOCKS
namespace {

using jpeg::kGroupBlocks;
using jpeg::kGroupRow;
using jpeg::kGroupValues;

// Each 128-bit block of a vector holds one row of a different DCT block.

/// The Loeffler-Ligtenberg-Moschytz transform with 13-bit constants, multiplied out so that it
/// takes pairs of inputs. Integer sums don't depend on their order, so the results are libjpeg's.
template <int kShift>
HWY_INLINE void transform_half(V16 in04, V16 in26, V16 in13, V16 in57, V32 bias, V32* out) {
  const V32 sum = multiply_pairs(in04, pair_of(8192, 8192)) + bias;
  const V32 difference = multiply_pairs(in04, pair_of(8192, -8192)) + bias;
  const V32 major = multiply_pairs(in26, pair_of(10703, 4433));
  const V32 minor = multiply_pairs(in26, pair_of(4433, -10704));
  const V32 even[4] = {sum + major, difference + minor, difference - minor, sum - major};
  constexpr int kOdd[4][4] = {{11363, 9633, 6437, 2260},
                              {9633, -2259, -11362, -6436},
                              {6437, -11362, 2261, 9633},
                              {2260, -6436, 9633, -11363}};
  for (int i = 0; i < 4; ++i) {
    const V32 odd = multiply_pairs(in13, pair_of(kOdd[i][0], kOdd[i][1])) +
                    multiply_pairs(in57, pair_of(kOdd[i][2], kOdd[i][3]));
    out[i] = hn::ShiftRight<kShift>(even[i] + odd);
    out[7 - i] = hn::ShiftRight<kShift>(even[i] - odd);
  }
}

/// Transforms down the columns, and adds `level` to the results.
template <int kShift>
HWY_INLINE void transform(V16* v, int level) {
  const D16 d;
  const V32 bias = hn::Set(D32(), (level << kShift) + (1 << (kShift - 1)));
  V32 low[8], high[8];
  transform_half<kShift>(hn::InterleaveLower(d, v[0], v[4]), hn::InterleaveLower(d, v[2], v[6]),
                         hn::InterleaveLower(d, v[1], v[3]), hn::InterleaveLower(d, v[5], v[7]),
                         bias, low);
  transform_half<kShift>(hn::InterleaveUpper(d, v[0], v[4]), hn::InterleaveUpper(d, v[2], v[6]),
                         hn::InterleaveUpper(d, v[1], v[3]), hn::InterleaveUpper(d, v[5], v[7]),
                         bias, high);
  for (int i = 0; i < 8; ++i) v[i] = narrow_blocks(low[i], high[i]);
}

/// Three perfect shuffles of the rows.
HWY_INLINE void transpose(V16* v) {
  for (int round = 0; round < 3; ++round) {
    V16 mixed[8];
    for (size_t i = 0; i < 4; ++i) {
      mixed[2 * i] = hn::InterleaveLower(D16(), v[i], v[i + 4]);
      mixed[2 * i + 1] = hn::InterleaveUpper(D16(), v[i], v[i + 4]);
    }
    for (int i = 0; i < 8; ++i) v[i] = mixed[i];
  }
}

/// Leaves unsaturated samples in `v`.
HWY_INLINE void reconstruct(int16_t* blocks, const int16_t* quantiser, V16* v) {
  for (size_t row = 0; row < 8; ++row) {
    v[row] =
        hn::LoadU(D16(), blocks + row * kGroupRow) * hn::LoadDup128(D16(), quantiser + 8 * row);
    hn::StoreU(hn::Zero(D16()), D16(), blocks + row * kGroupRow);
  }
  transform<11>(v, 0);
  transpose(v);
  transform<18>(v, 128);
  transpose(v);
}

/// A block's mean is its DC value.
void store_means(int16_t* blocks, size_t count, int quantiser, uint8_t* out) {
  for (size_t block = 0; block < count; ++block) {
    const int mean = (blocks[jpeg::block_offset(block)] * quantiser + 4) >> 3;
    out[block] = static_cast<uint8_t>(std::clamp(mean + 128, 0, 255));
  }
  std::fill_n(blocks, count / kGroupBlocks * kGroupValues, 0);
}

HWY_INLINE void store_shrunk(const V16* v, Size size, uint8_t* out, ptrdiff_t stride) {
  const int across = 8 / size.width, down = 8 / size.height;
  const int shift = std::countr_zero(static_cast<unsigned>(across * down));
  for (int y = 0; y < size.height; ++y) {
    V16 sum = hn::Zero(D16());
    for (int i = 0; i < down; ++i) {
      sum = sum + hn::Min(hn::Max(v[y * down + i], hn::Zero(D16())), hn::Set(D16(), 255));
    }
    for (int summed = 1; summed < across; summed *= 2) {
      const V32 pairs = multiply_pairs(sum, hn::Set(D16(), 1));
      sum = narrow_blocks(pairs, pairs);
    }
    uint8_t means[kLanes16];
    const V16 half = hn::Set(D16(), static_cast<int16_t>(across * down / 2));
    store_bytes(hn::ShiftRightSame(sum + half, shift), means);
    // Each copy's surplus is overwritten by the next, or falls in the row's spare room.
    for (size_t block = 0; block < kBlocks; ++block) {
      std::memcpy(out + y * stride + block * size.width, means + 8 * block, 8);
    }
  }
}

}  // namespace

void inverse_dct(int16_t* blocks, size_t block_count, const int16_t* quantiser, Size block_size,
                 uint8_t* out, ptrdiff_t stride) {
  const size_t count = (block_count + kGroupBlocks - 1) / kGroupBlocks * kGroupBlocks;
  if (block_size == Size{1, 1}) return store_means(blocks, count, quantiser[0], out);
  if (block_size == Size{8, 8}) {
    for (size_t block = 0; block < block_count; block += kBlocks) {
      V16 v[8];
      reconstruct(blocks + jpeg::block_offset(block), quantiser, v);
      for (int row = 0; row < 8; ++row) store_bytes(v[row], out + row * stride + 8 * block);
    }
    return;
  }
  for (size_t block = 0; block < block_count; block += kBlocks) {
    V16 v[8];
    reconstruct(blocks + jpeg::block_offset(block), quantiser, v);
    store_shrunk(v, block_size, out + block * block_size.width, stride);
  }
}

#else

// Never called: without vector kernels, libjpeg decodes.
void inverse_dct(int16_t*, size_t, const int16_t*, Size, uint8_t*, ptrdiff_t) {}

#endif

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(has_vector_kernels);
HWY_EXPORT(inverse_dct);

bool jpeg::has_vector_kernels() { return HWY_DYNAMIC_DISPATCH(has_vector_kernels)(); }

void jpeg::inverse_dct(int16_t* blocks, size_t block_count, const int16_t* quantiser,
                       Size block_size, uint8_t* out, ptrdiff_t stride) {
  HWY_DYNAMIC_DISPATCH(inverse_dct)(blocks, block_count, quantiser, block_size, out, stride);
}

}  // namespace safeio
#endif
