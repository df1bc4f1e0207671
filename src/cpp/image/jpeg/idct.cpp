#include "image/jpeg/idct.h"

#include "image/jpeg/blocks.h"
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
using jpeg::kGroupLine;
using jpeg::kGroupValues;

// Each 128-bit block of a vector belongs to a different DCT block.

/// The Loeffler-Ligtenberg-Moschytz transform with 13-bit constants, multiplied out so that it
/// takes pairs of inputs, four of each. Integer sums don't depend on their order, so the results
/// are libjpeg's.
template <int kShift>
HWY_INLINE void transform(V16 in04, V16 in26, V16 in13, V16 in57, V32 bias, V32* out) {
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

/// Transforms four columns, from four lines that it zeroes. `pairs[0]` gets the first two columns
/// of the upper rows and `pairs[1]` the other two; `pairs[4]` and `pairs[5]` get the lower rows.
HWY_INLINE void transform_columns(int16_t* lines, const int16_t* quantiser, V16* pairs) {
  V16 in[4];
  for (size_t i = 0; i < 4; ++i) {
    in[i] = hn::LoadU(D16(), lines + i * kGroupLine) * hn::LoadDup128(D16(), quantiser + 8 * i);
    hn::StoreU(hn::Zero(D16()), D16(), lines + i * kGroupLine);
  }
  V32 rows[8];
  transform<11>(in[0], in[1], in[2], in[3], hn::Set(D32(), 1 << 10), rows);
  for (size_t y = 0; y < 8; y += 4) {
    unzip_pairs(narrow_blocks(rows[y], rows[y + 1]), narrow_blocks(rows[y + 2], rows[y + 3]),
                pairs[y], pairs[y + 1]);
  }
}

/// Stores the first halves of the blocks as one row, and their second halves as the next.
HWY_INLINE void store_two_rows(V32 rows, uint8_t* out, ptrdiff_t stride) {
  HWY_ALIGN static constexpr auto kOrder = [] {
    std::array<int32_t, 4 * kBlocks> order{};
    for (size_t i = 0; i < order.size(); ++i)
      order[i] = static_cast<int32_t>(i % (2 * kBlocks) / 2 * 4 + i / (2 * kBlocks) * 2 + i % 2);
    return order;
  }();
  if (kBlocks > 1) rows = hn::TableLookupLanes(rows, hn::SetTableIndices(D32(), kOrder.data()));
  const hn::Half<D8> half;
  hn::StoreU(hn::LowerHalf(half, hn::BitCast(D8(), rows)), half, out);
  hn::StoreU(hn::UpperHalf(half, hn::BitCast(D8(), rows)), half, out + stride);
}

/// Transforms four rows, and stores their samples.
HWY_INLINE void transform_rows(const V16* pairs, uint8_t* out, ptrdiff_t stride) {
  V32 columns[8];
  transform<18>(pairs[0], pairs[1], pairs[2], pairs[3], hn::Set(D32(), (128 << 18) + (1 << 17)),
                columns);
  alignas(16) static constexpr uint8_t kTransposed[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                        2, 6, 10, 14, 3, 7, 11, 15};
  V32 sides[2];
  for (size_t side = 0; side < 2; ++side) {
    const V32* four = columns + 4 * side;
    const V8 bytes =
        saturate_blocks(narrow_blocks(four[0], four[1]), narrow_blocks(four[2], four[3]));
    sides[side] =
        hn::BitCast(D32(), hn::TableLookupBytes(bytes, hn::LoadDup128(D8(), kTransposed)));
  }
  store_two_rows(hn::InterleaveLower(D32(), sides[0], sides[1]), out, stride);
  store_two_rows(hn::InterleaveUpper(D32(), sides[0], sides[1]), out + 2 * stride, stride);
}

HWY_INLINE void reconstruct(int16_t* blocks, const int16_t* quantiser, uint8_t* out,
                            ptrdiff_t stride) {
  V16 pairs[8];
  transform_columns(blocks, quantiser, pairs);
  transform_columns(blocks + 4 * kGroupLine, quantiser + 32, pairs + 2);
  transform_rows(pairs, out, stride);
  transform_rows(pairs + 4, out + 4 * stride, stride);
}

/// A block's mean is its DC value.
void store_means(int16_t* blocks, size_t count, int quantiser, uint8_t* out) {
  for (size_t block = 0; block < count; ++block) {
    const int mean = (blocks[jpeg::block_offset(block)] * quantiser + 4) >> 3;
    out[block] = static_cast<uint8_t>(std::clamp(mean + 128, 0, 255));
  }
  std::fill_n(blocks, count / kGroupBlocks * kGroupValues, 0);
}

HWY_INLINE void store_shrunk(const uint8_t* samples, Size size, uint8_t* out, ptrdiff_t stride) {
  const int across = 8 / size.width, down = 8 / size.height;
  const int shift = std::countr_zero(static_cast<unsigned>(across * down));
  for (int y = 0; y < size.height; ++y) {
    V16 sum = hn::Zero(D16());
    for (int i = 0; i < down; ++i) sum = sum + load_bytes(samples + (y * down + i) * kLanes16);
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
      reconstruct(blocks + jpeg::block_offset(block), quantiser, out + 8 * block, stride);
    }
    return;
  }
  for (size_t block = 0; block < block_count; block += kBlocks) {
    uint8_t samples[8 * kLanes16];
    reconstruct(blocks + jpeg::block_offset(block), quantiser, samples, kLanes16);
    store_shrunk(samples, block_size, out + block * block_size.width, stride);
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
