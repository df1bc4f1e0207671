#include "image/kernels/mean.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/mean.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

void add_weighted(const View& image, float weight, float* sums) {
  const size_t count = image.row_bytes();
  for (int y = 0; y < image.height; ++y, sums += count) {
    const uint8_t* row = image.row(y);
    size_t i = 0;
    for (; i + kFloats <= count; i += kFloats) {
      const auto levels = hn::ConvertTo(Floats(), widen(hn::LoadU(Levels(), row + i)));
      hn::StoreU(hn::LoadU(Floats(), sums + i) + levels * splat(weight), Floats(), sums + i);
    }
    for (; i < count; ++i) sums[i] += static_cast<float>(row[i]) * weight;
  }
}

void write_mean(const float* sums, const View& out) {
  const size_t count = out.row_bytes() * out.height;
  for (size_t i = 0; i < count; i += kFloats) {
    const auto mean = hn::LoadU(Floats(), sums + i) + splat(kMeanError);
    hn::StoreU(nearest_levels(floor_level(mean)), Levels(), out.data + i);
  }
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(add_weighted);
HWY_EXPORT(write_mean);

void add_weighted(const View& image, float weight, float* sums) {
  HWY_DYNAMIC_DISPATCH(add_weighted)(image, weight, sums);
}

void write_mean(const float* sums, const View& out) { HWY_DYNAMIC_DISPATCH(write_mean)(sums, out); }

}  // namespace safeio
#endif
