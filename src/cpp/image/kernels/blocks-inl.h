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
