#include "image/kernels/convolve.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/convolve.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

// Products and sums are not fused, so that every processor gives the same pixels.
void convolve(const View& in, std::span<const float> across, std::span<const float> down,
              const View& out, Scratch& scratch) {
  const size_t in_count = in.row_bytes(), out_count = out.row_bytes();
  const ptrdiff_t stride = in.stride, channels = in.channels;
  auto* row = scratch.reserve<float>(in_count + kFloats);
  std::fill_n(row + in_count, kFloats, 0.0F);  // Stale bytes there might be slow subnormals.
  const auto load = [](const uint8_t* from) HWY_ATTR { return widen(hn::LoadU(Levels(), from)); };

  for (int y = 0; y < out.height; ++y) {
    const uint8_t* from = in.row(y) + (std::ssize(down) - 1) * stride;
    for (size_t i = 0; i < in_count; i += kFloats) {
      auto sum = hn::ConvertTo(Floats(), load(from + i)) * splat(down[0]);
      for (ptrdiff_t tap = 1; tap < std::ssize(down); ++tap) {
        const auto pair = load(from + i - tap * stride) + load(from + i + tap * stride);
        sum = sum + hn::ConvertTo(Floats(), pair) * splat(down[tap]);
      }
      hn::StoreU(sum, Floats(), row + i);
    }
    const float* middle = row + (std::ssize(across) - 1) * channels;
    uint8_t* to = out.row(y);
    for (size_t i = 0; i < out_count; i += kFloats) {
      auto sum = hn::LoadU(Floats(), middle + i) * splat(across[0]);
      for (ptrdiff_t tap = 1; tap < std::ssize(across); ++tap) {
        const auto pair = hn::LoadU(Floats(), middle + i - tap * channels) +
                          hn::LoadU(Floats(), middle + i + tap * channels);
        sum = sum + pair * splat(across[tap]);
      }
      hn::StoreU(nearest_levels(sum), Levels(), to + i);
    }
  }
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(convolve);

void convolve(const View& in, std::span<const float> across, std::span<const float> down,
              const View& out, Scratch& scratch) {
  HWY_DYNAMIC_DISPATCH(convolve)(in, across, down, out, scratch);
}

}  // namespace safeio
#endif
