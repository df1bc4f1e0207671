#include "image/kernels/project.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/project.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {
namespace {

using VF = hn::Vec<Floats>;
using VI = hn::Vec<Ints>;

/// One row of torchvision's product of its grid and its matrix. That is float32 with fused
/// additions, whose rounding decides the many ties of a right angle or a round shear. Doubles give
/// the same on processors that cannot fuse.
class GridRow {
 public:
  GridRow(const double* row, double unit, float y)
      : across_(scaled(row[0], unit)),
        offset_(scaled(row[2], unit)),
        down_(double{y} * scaled(row[1], unit)) {}

  HWY_INLINE float operator()(float x) const {
    return static_cast<float>(x * across_ + down_) + offset_;
  }

 private:
  static float scaled(double entry, double unit) {
    return static_cast<float>(entry) / static_cast<float>(unit);
  }

  float across_, offset_;
  double down_;
};

/// torchvision's grids run from -1 to 1. An affine one is computed about the image's middle.
void torchvision_places(const double* row, const double* last, int length, Size size, Rect window,
                        int y, float* places) {
  const float half = static_cast<float>(length) / 2;
  const float left = static_cast<float>(window.x) + 0.5F,
              top = static_cast<float>(window.y + y) + 0.5F;
  if (last[0] != 0 || last[1] != 0) {
    const GridRow above(row, half, top), below(last, 1, top);
    for (int i = 0; i < window.width; ++i) {
      const float x = left + static_cast<float>(i);
      places[i] = (above(x) / below(x) - 1 + 1) * half - 0.5F;
    }
    return;
  }
  const float middle_x = static_cast<float>(size.width) / 2,
              middle_y = static_cast<float>(size.height) / 2;
  const double centred[] = {row[0], row[1], row[0] * middle_x + row[1] * middle_y + row[2] - half};
  const GridRow grid(centred, half, top - middle_y);
  for (int i = 0; i < window.width; ++i) {
    places[i] = (grid(left - middle_x + static_cast<float>(i)) + 1) * half - 0.5F;
  }
}

void pillow_places(const double* row, const double* last, Rect window, int y, float* places) {
  const double left = window.x + 0.5, top = window.y + y + 0.5;
  const double above = row[0] * left + row[1] * top + row[2], step = row[0];
  if (last[0] == 0 && last[1] == 0) {
    for (int i = 0; i < window.width; ++i) places[i] = static_cast<float>(above + step * i - 0.5);
    return;
  }
  const double below = last[0] * left + last[1] * top + last[2];
  for (int i = 0; i < window.width; ++i) {
    places[i] = static_cast<float>((above + step * i) / (below + last[0] * i) - 0.5);
  }
}

/// The pixels that a vector of places blends along one axis.
template <int kTaps>
struct Taps {
  /// The image has `length` pixels, of which `count` from `first` on are held, `bytes` apart.
  HWY_INLINE Taps(VF place, int length, int first, int count, ptrdiff_t bytes, bool pillow) {
    const VF before = hn::Floor(place), d = place - before, one = splat(1);
    const VF end = splat(static_cast<float>(length));
    if constexpr (kTaps == 2) {
      weights[0] = one - d;
      weights[1] = d;
    } else {  // The cubic with a = -1.
      const VF e = one - d, both = d * e;
      weights[0] = hn::Neg(both * e);
      weights[1] = e + both * e;
      weights[2] = d + both * d;
      weights[3] = hn::Neg(both * d);
    }
    const VI start = hn::ConvertTo(Ints(), before) - hn::Set(Ints(), first + kMiddle);
    for (int tap = 0; tap < kTaps; ++tap) {
      const VI index = hn::Min(hn::Max(start + hn::Set(Ints(), tap), hn::Zero(Ints())),
                               hn::Set(Ints(), count - 1));
      offsets[tap] = index * hn::Set(Ints(), static_cast<int32_t>(bytes));
      if (pillow) continue;
      const VF at = before + splat(static_cast<float>(tap));
      weights[tap] = hn::IfThenElseZero(hn::And(at >= splat(0), at < end), weights[tap]);
    }
    const VF edge = place + splat(0.5F);
    cover = pillow ? hn::IfThenElseZero(hn::And(edge >= splat(0), edge < end), one)
                   : weights[0] + weights[1];
    // Shears and shifts move along one axis only, and then the other taps weigh nothing.
    whole = hn::AllTrue(Floats(), d == splat(0));
  }

  [[nodiscard]] int begin() const { return whole ? kMiddle : 0; }
  [[nodiscard]] int end() const { return whole ? kMiddle + 1 : kTaps; }

  static constexpr int kMiddle = kTaps / 2 - 1;
  VF weights[kTaps];
  VI offsets[kTaps];
  VF cover;  ///< How much of the result lies inside the image.
  bool whole;
};

template <int kTaps, int kChannels>
void sample(const Sampling& from, const float* xs, const float* ys, int count, uint8_t* to) {
  const bool pillow = kTaps == 4 || from.convention == Convention::Pillow;
  const auto* words = reinterpret_cast<const int32_t*>(from.pixels.data);
  const Rect held = from.held;
  for (int i = 0; i < count; i += kFloats, to += kChannels * kFloats) {
    const Taps<kTaps> across(hn::LoadU(Floats(), xs + i), from.size.width, held.x, held.width,
                             kChannels, pillow);
    const Taps<kTaps> down(hn::LoadU(Floats(), ys + i), from.size.height, held.y, held.height,
                           from.pixels.stride, pillow);
    VF sums[kChannels];
    for (VF& sum : sums) sum = splat(0);
    for (int y = down.begin(); y < down.end(); ++y) {
      for (int x = across.begin(); x < across.end(); ++x) {
        const VF weight = down.weights[y] * across.weights[x];
        VI pixels = hn::GatherOffset(Ints(), words, down.offsets[y] + across.offsets[x]);
        for (VF& sum : sums) {
          sum += hn::ConvertTo(Floats(), hn::And(pixels, hn::Set(Ints(), 0xFF))) * weight;
          pixels = hn::ShiftRight<8>(pixels);
        }
      }
    }
    const VF cover = across.cover * down.cover;
    hn::Vec<Levels> v[kChannels];
    for (int c = 0; c < kChannels; ++c) {
      VF level = pillow ? floor_level(sums[c] + splat(kMeanError)) : sums[c];
      if (pillow || from.convention == Convention::TorchvisionFill) {
        level = (level - splat(from.fill[c])) * cover + splat(from.fill[c]);
      }
      v[c] = nearest_levels(hn::Max(level, splat(0)));
    }
    if constexpr (kChannels == 1) hn::StoreU(v[0], Levels(), to);
    if constexpr (kChannels == 3) hn::StoreInterleaved3(v[0], v[1], v[2], Levels(), to);
    if constexpr (kChannels == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], Levels(), to);
  }
}

template <int kTaps>
void sample_any(const Sampling& from, const float* xs, const float* ys, int count, uint8_t* to) {
  if (from.pixels.channels == 1) sample<kTaps, 1>(from, xs, ys, count, to);
  if (from.pixels.channels == 3) sample<kTaps, 3>(from, xs, ys, count, to);
  if (from.pixels.channels == 4) sample<kTaps, 4>(from, xs, ys, count, to);
}

}  // namespace

void find_places(const Homography& back, Convention convention, Size size, Rect window, int y,
                 float* xs, float* ys) {
  for (const size_t axis : {0, 1}) {
    float* places = axis == 0 ? xs : ys;
    const int length = axis == 0 ? size.width : size.height;
    if (convention == Convention::Pillow) {
      pillow_places(&back[3 * axis], &back[6], window, y, places);
    } else {
      torchvision_places(&back[3 * axis], &back[6], length, size, window, y, places);
    }
    std::fill_n(places + window.width, kFloats, 0.0F);
    const VF least = splat(-2), most = splat(static_cast<float>(length) + 1);
    for (int i = 0; i < window.width; i += kFloats) {
      const VF place = hn::LoadU(Floats(), places + i);
      hn::StoreU(hn::IfThenElse(place > least, hn::Min(place, most), least), Floats(), places + i);
    }
  }
}

void sample_places(const Sampling& from, const float* xs, const float* ys, int count, uint8_t* to) {
  (from.cubic ? sample_any<4> : sample_any<2>)(from, xs, ys, count, to);
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(find_places);
HWY_EXPORT(sample_places);

void find_places(const Homography& back, Convention convention, Size size, Rect window, int y,
                 float* xs, float* ys) {
  HWY_DYNAMIC_DISPATCH(find_places)(back, convention, size, window, y, xs, ys);
}

void sample_places(const Sampling& from, const float* xs, const float* ys, int count, uint8_t* to) {
  HWY_DYNAMIC_DISPATCH(sample_places)(from, xs, ys, count, to);
}

}  // namespace safeio
#endif
