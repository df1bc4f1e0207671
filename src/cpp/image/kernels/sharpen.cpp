#include "image/kernels/sharpen.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/sharpen.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

void sharpen_row(const uint8_t* from, size_t count, const View& image, float factor, uint8_t* to) {
  const ptrdiff_t down = image.stride, across = image.channels;
  const auto load = [](const uint8_t* at) HWY_ATTR { return widen(hn::LoadU(Levels(), at)); };
  const auto column = [=](const uint8_t* at)
                          HWY_ATTR { return load(at - down) + load(at) + load(at + down); };
  for (size_t i = 0; i < count; i += kFloats) {
    const uint8_t* at = from + i;
    const auto sum =
        column(at - across) + column(at) + column(at + across) + hn::ShiftLeft<2>(load(at));
    const auto blurred = hn::Round(hn::ConvertTo(Floats(), sum) * splat(1.0F / 13));
    const auto level = hn::ConvertTo(Floats(), load(at));
    hn::StoreU(nearest_levels(floor_level(level + (blurred - level) * splat(1 - factor))), Levels(),
               to + i);
  }
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(sharpen_row);

void sharpen_row(const uint8_t* from, size_t count, const View& image, float factor, uint8_t* to) {
  HWY_DYNAMIC_DISPATCH(sharpen_row)(from, count, image, factor, to);
}

}  // namespace safeio
#endif
