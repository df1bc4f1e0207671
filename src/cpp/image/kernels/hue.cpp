#include "image/kernels/hue.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/hue.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {
namespace {

using V = hn::Vec<Floats>;

/// A turn keeps a pixel's largest and smallest colour, so only its hue need be computed. Hues are
/// in sixths of a turn, times the pixel's range, which saves dividing by that.
HWY_INLINE void turn(hn::Vec<Levels>& r, hn::Vec<Levels>& g, hn::Vec<Levels>& b, V sixths) {
  const V red = hn::ConvertTo(Floats(), widen(r)), green = hn::ConvertTo(Floats(), widen(g));
  const V blue = hn::ConvertTo(Floats(), widen(b));
  const V top = hn::Max(red, hn::Max(green, blue));
  const V range = top - hn::Min(red, hn::Min(green, blue));
  const V two = range + range, four = two + two, six = four + two;
  V hue = hn::IfThenElse(top == green, blue - red + two, red - green + four);
  hue = hn::IfThenElse(top == red, green - blue, hue) + sixths * range;
  hue = hn::IfThenElse(hue >= six, hue - six, hue);  // Now from -1 to 6 sixths.
  const auto colour = [&](V peak) HWY_ATTR {
    const V away = hn::Abs(hue - peak);
    const V drop = hn::Min(away, six - away) - range;
    const V level = top - hn::Min(hn::Max(drop, hn::Zero(Floats())), range);
    return nearest_levels(hn::Floor(level * splat(255.999F / 255)));
  };
  r = colour(hn::Zero(Floats()));
  g = colour(two);
  b = colour(four);
}

}  // namespace

void turn_hue(const View& in, float turns, const View& out) {
  const V sixths = splat(6 * (turns < 0 ? turns + 1 : turns));
  const size_t count = in.row_bytes();
  const bool alpha = in.channels == 4;
  hn::Vec<Levels> r, g, b, a;
  for (int y = 0; y < in.height; ++y) {
    const uint8_t* from = in.row(y);
    uint8_t* to = out.row(y);
    for (size_t i = 0; !alpha && i < count; i += 3 * kFloats) {
      hn::LoadInterleaved3(Levels(), from + i, r, g, b);
      turn(r, g, b, sixths);
      hn::StoreInterleaved3(r, g, b, Levels(), to + i);
    }
    for (size_t i = 0; alpha && i < count; i += 4 * kFloats) {
      hn::LoadInterleaved4(Levels(), from + i, r, g, b, a);
      turn(r, g, b, sixths);
      hn::StoreInterleaved4(r, g, b, a, Levels(), to + i);
    }
  }
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(turn_hue);

void turn_hue(const View& in, float turns, const View& out) {
  HWY_DYNAMIC_DISPATCH(turn_hue)(in, turns, out);
}

}  // namespace safeio
#endif
