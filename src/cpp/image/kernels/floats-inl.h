// Moves pixels' bytes to and from float32 lanes, for each target.

#if defined(SAFEIO_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SAFEIO_FLOATS_INL_H
#undef SAFEIO_FLOATS_INL_H
#else
#define SAFEIO_FLOATS_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Levels = hn::Rebind<uint8_t, Floats>;
inline constexpr size_t kFloats = hn::MaxLanes(Floats());

HWY_INLINE hn::Vec<Floats> splat(float value) { return hn::Set(Floats(), value); }

HWY_INLINE hn::Vec<Ints> widen(hn::Vec<Levels> levels) { return hn::PromoteTo(Ints(), levels); }

/// Clamps to 0..255, and rounds down.
HWY_INLINE hn::Vec<Floats> floor_level(hn::Vec<Floats> values) {
  return hn::Floor(hn::Min(hn::Max(values, splat(0)), splat(255)));
}

/// Added before a weighted mean is rounded down, so that the mean of equal levels is that level.
inline constexpr float kMeanError = 1e-3F;

/// Rounds values from 0 to 255 to the nearest level, and ties to even.
HWY_INLINE hn::Vec<Levels> nearest_levels(hn::Vec<Floats> values) {
  const auto whole = hn::BitCast(Ints(), values + splat(0x1p23F));
  return hn::DemoteTo(Levels(), hn::And(whole, hn::Set(Ints(), 0xFFFF)));
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
