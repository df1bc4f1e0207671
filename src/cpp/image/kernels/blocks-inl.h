// Operations on the 128-bit blocks of a vector, for each target that has such blocks.

#if defined(SAFEIO_BLOCKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SAFEIO_BLOCKS_INL_H
#undef SAFEIO_BLOCKS_INL_H
#else
#define SAFEIO_BLOCKS_INL_H
#endif

#include <hwy/highway.h>

#undef SAFEIO_HAS_BLOCKS
#define SAFEIO_HAS_BLOCKS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

#if SAFEIO_HAS_BLOCKS
HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using D8 = hn::ScalableTag<uint8_t>;
using D16 = hn::ScalableTag<int16_t>;
using D32 = hn::ScalableTag<int32_t>;
using V8 = hn::Vec<D8>;
using V16 = hn::Vec<D16>;
using V32 = hn::Vec<D32>;
inline constexpr size_t kBlocks = hn::MaxLanes(D8()) / 16;
inline constexpr size_t kLanes16 = 8 * kBlocks;

/// a[2i] * b[2i] + a[2i + 1] * b[2i + 1].
HWY_INLINE V32 multiply_pairs(V16 a, V16 b) {
  V32 second = hn::Zero(D32());
  const V32 first = hn::ReorderWidenMulAccumulate(D32(), a, b, hn::Zero(D32()), second);
  return hn::RearrangeToOddPlusEven(first, second);
}

/// `even` in the even lanes, and `odd` in the odd ones.
HWY_INLINE V16 pair_of(int even, int odd) {
  const uint32_t both = static_cast<uint32_t>(odd) << 16 | (static_cast<uint32_t>(even) & 0xFFFF);
  return hn::BitCast(D16(), hn::Set(D32(), static_cast<int32_t>(both)));
}

/// Saturates, and gives each block the four lanes of `low`'s block and then those of `high`'s.
HWY_INLINE V16 narrow_blocks(V32 low, V32 high) { return hn::ReorderDemote2To(D16(), low, high); }

/// Likewise from 16 bits to bytes.
HWY_INLINE V8 saturate_blocks(V16 low, V16 high) {
#if HWY_TARGET == HWY_AVX3
  return V8{_mm512_packus_epi16(low.raw, high.raw)};
#elif HWY_TARGET == HWY_AVX2
  return V8{_mm256_packus_epi16(low.raw, high.raw)};
#else
  const hn::Half<D8> half;
  return hn::Combine(D8(), hn::DemoteTo(half, high), hn::DemoteTo(half, low));
#endif
}

/// Saturates, and gives all of `low`'s lanes and then all of `high`'s.
HWY_INLINE V8 saturate_in_order(V16 low, V16 high) {
#if HWY_TARGET == HWY_AVX3
  const __m512i order = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
  return V8{_mm512_permutexvar_epi64(order, saturate_blocks(low, high).raw)};
#elif HWY_TARGET == HWY_AVX2
  return V8{_mm256_permute4x64_epi64(saturate_blocks(low, high).raw, 0xD8)};
#else
  const hn::Half<D8> half;
  return hn::Combine(D8(), hn::DemoteTo(half, high), hn::DemoteTo(half, low));
#endif
}

/// Loads each block from its own offset.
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

/// Gives each block of `even` the first and third pair of `low`'s block and then of `high`'s, and
/// `odd` the second and fourth.
HWY_INLINE void unzip_pairs(V16 low, V16 high, V16& even, V16& odd) {
  const hn::ScalableTag<float> d;
  const auto a = hn::BitCast(d, low), b = hn::BitCast(d, high);
#if HWY_TARGET == HWY_AVX3
  even = V16{_mm512_castps_si512(_mm512_shuffle_ps(a.raw, b.raw, 0x88))};
  odd = V16{_mm512_castps_si512(_mm512_shuffle_ps(a.raw, b.raw, 0xDD))};
#elif HWY_TARGET == HWY_AVX2
  even = V16{_mm256_castps_si256(_mm256_shuffle_ps(a.raw, b.raw, 0x88))};
  odd = V16{_mm256_castps_si256(_mm256_shuffle_ps(a.raw, b.raw, 0xDD))};
#else
  even = hn::BitCast(D16(), hn::ConcatEven(d, b, a));
  odd = hn::BitCast(D16(), hn::ConcatOdd(d, b, a));
#endif
}

HWY_INLINE V16 load_bytes(const uint8_t* from) {
  return hn::PromoteTo(D16(), hn::LoadU(hn::Rebind<uint8_t, D16>(), from));
}

HWY_INLINE hn::Vec<hn::Rebind<uint8_t, D16>> saturate_bytes(V16 values) {
  return hn::DemoteTo(hn::Rebind<uint8_t, D16>(), values);
}

HWY_INLINE void store_bytes(V16 values, uint8_t* to) {
  hn::StoreU(saturate_bytes(values), hn::Rebind<uint8_t, D16>(), to);
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
