#include "image/kernels/widen.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/widen.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using DF = hn::ScalableTag<float>;
constexpr size_t kLanes = hn::MaxLanes(DF()), kLine = 64 / sizeof(float);

void widen_row(const uint8_t* from, size_t count, float mean, float gain, float bias, float* to) {
  const DF d;
  size_t x = 0;
  for (; x + kLanes <= count; x += kLanes) {
    const auto bytes = hn::LoadU(hn::Rebind<uint8_t, DF>(), from + x);
    const auto pixels = hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<DF>(), bytes));
    hn::StoreU((pixels - hn::Set(d, mean)) * hn::Set(d, gain) + hn::Set(d, bias), d, to + x);
  }
  for (; x < count; ++x) to[x] = (static_cast<float>(from[x]) - mean) * gain + bias;
}

/// Writes values up to the end of the last cache line that they fill, and returns how many.
size_t stream_lines(const float* from, size_t count, float* to) {
  const size_t past = reinterpret_cast<uintptr_t>(to) / sizeof(float) % kLine;
  size_t i = std::min(count, (kLine - past) % kLine);
  std::copy_n(from, i, to);
  for (const size_t end = count - (count - i) % kLine; i < end; i += kLanes)
    hn::Stream(hn::LoadU(DF(), from + i), DF(), to + i);
  return i;
}

}  // namespace

// Rows may have any width, and a line that is streamed in parts is slow. So each row is made in the
// cache, behind what is left of the one before.
void widen_planes(const uint8_t* planes, int channels, Size size, const ValueMap& values,
                  Size canvas, float* into, Scratch& scratch) {
  auto* waiting = scratch.reserve<float>(canvas.width + kLine);
  size_t count = 0;
  for (int c = 0; c < channels; ++c) {
    for (int y = 0; y < canvas.height; ++y) {
      const size_t own = y < size.height ? size.width : 0;
      widen_row(planes, own, values.mean[c], values.gain[c], values.bias[c], waiting + count);
      std::fill_n(waiting + count + own, canvas.width - own, 0.0F);
      planes += own;
      count += canvas.width;
      const size_t written = stream_lines(waiting, count, into);
      into += written;
      count -= written;
      std::memmove(waiting, waiting + written, count * sizeof(float));
    }
  }
  std::copy_n(waiting, count, into);
  hwy::FlushStream();
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(widen_planes);

void widen_planes(const uint8_t* planes, int channels, Size size, const ValueMap& values,
                  Size canvas, float* into, Scratch& scratch) {
  HWY_DYNAMIC_DISPATCH(widen_planes)(planes, channels, size, values, canvas, into, scratch);
}

}  // namespace safeio
#endif
