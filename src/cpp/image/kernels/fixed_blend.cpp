#include <cmath>

#include "image/kernels/blend.h"
#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/fixed_blend.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::ScalableTag<int16_t>;
using DBytes = hn::Rebind<uint8_t, D>;
using V = hn::Vec<D>;
constexpr ptrdiff_t kPixels = hn::MaxLanes(D());
constexpr int kValueBits = 15 - kFixedGainBits;

int16_t nearest(float value) { return static_cast<int16_t>(std::lrint(value)); }

/// A blend's constants, as vectors. Only whole numbers can be added after the multiplication, which
/// rounds, so a bias's fraction is divided by the gain and added before it.
struct FixedBlend {
  enum class Kind : uint8_t { Scale, Shift, ScaleAndShift, TowardsGrey };

  V gain, before[3], after[3];
  Kind kind;
  bool may_overflow;
};

class FixedBlender {
 public:
  explicit FixedBlender(const Blends& blends) : count_(blends.list.size()) {
    for (int c = 0; c < 3; ++c)
      weights_[c] = hn::Set(D(), nearest(blends.grey_weights[c] * 0x1p14F));
    for (size_t i = 0; i < count_; ++i) {
      const Blend& blend = blends.list[i];
      FixedBlend& fixed = list_[i];
      fixed.gain = hn::Set(D(), nearest(std::ldexp(blend.gain, kFixedGainBits)));
      for (int c = 0; c < 3; ++c) {
        const float fraction = std::ldexp(blend.bias[c] - std::rint(blend.bias[c]), kValueBits);
        fixed.before[c] = hn::Set(D(), nearest(blend.gain == 0 ? 0 : fraction / blend.gain));
        fixed.after[c] = hn::Set(D(), nearest(blend.bias[c]));
      }
      fixed.kind = blend.bias == std::array<float, 3>{} ? Kind::Scale : Kind::ScaleAndShift;
      if (blend.gain == 1) fixed.kind = Kind::Shift;
      if (blend.grey_gain != 0) fixed.kind = Kind::TowardsGrey;
      fixed.may_overflow = blend.gain < 0 || blend.gain >= 1;
    }
  }

  /// The colours of one vector of pixels, after the blends.
  HWY_INLINE void run(const uint8_t* from, V (&v)[3]) const {
    hn::Vec<DBytes> red, green, blue;
    hn::LoadInterleaved3(DBytes(), from, red, green, blue);
    v[0] = hn::PromoteTo(D(), red);
    v[1] = hn::PromoteTo(D(), green);
    v[2] = hn::PromoteTo(D(), blue);
    for (size_t i = 0; i < count_; ++i) {
      const FixedBlend& blend = list_[i];
      const V towards = blend.kind == Kind::TowardsGrey ? grey(v) : hn::Zero(D());
#pragma GCC unroll 3
      for (int c = 0; c < 3; ++c) v[c] = changed(v[c], blend, c, towards);
    }
  }

  [[nodiscard]] HWY_INLINE V grey(const V (&v)[3]) const {
    V sum = hn::Set(D(), 32);
#pragma GCC unroll 3
    for (int c = 0; c < 3; ++c) sum += hn::MulFixedPoint15(hn::ShiftLeft<7>(v[c]), weights_[c]);
    return hn::ShiftRight<6>(sum);
  }

 private:
  using Kind = FixedBlend::Kind;

  static HWY_INLINE V changed(V x, const FixedBlend& blend, int c, V grey) {
    if (blend.kind == Kind::Shift) {
      x += blend.after[c];
    } else if (blend.kind == Kind::Scale) {
      x = hn::MulFixedPoint15(hn::ShiftLeft<kValueBits>(x), blend.gain);
    } else if (blend.kind == Kind::TowardsGrey) {
      x = hn::MulFixedPoint15(hn::ShiftLeft<kValueBits>(x - grey), blend.gain) + grey;
    } else {
      x = hn::MulFixedPoint15(hn::ShiftLeft<kValueBits>(x) + blend.before[c], blend.gain) +
          blend.after[c];
    }
    return blend.may_overflow ? hn::Min(hn::Max(x, hn::Zero(D())), hn::Set(D(), 255)) : x;
  }

  FixedBlend list_[Blends::kMost];
  V weights_[3];
  size_t count_;
};

}  // namespace

int64_t sum_fixed_greys(View image, const Blends& blends) {
  const FixedBlender blender(blends);
  constexpr ptrdiff_t kRun = 128 * kPixels;  // So many greys still fit a lane.
  int64_t total = 0;
  for (int y = 0; y < image.height; ++y) {
    for (ptrdiff_t start = 0; start < image.width; start += kRun) {
      const ptrdiff_t end = std::min<ptrdiff_t>(start + kRun, image.width);
      V sum = hn::Zero(D()), v[3];
      for (ptrdiff_t x = start; x < end; x += kPixels) {
        blender.run(image.row(y) + 3 * x, v);
        const V grey = blender.grey(v);
        sum += HWY_LIKELY(x + kPixels <= end) ? grey
                                              : hn::IfThenElseZero(hn::FirstN(D(), end - x), grey);
      }
      HWY_ALIGN int16_t lanes[kPixels];
      hn::Store(sum, D(), lanes);
      for (const int16_t lane : lanes) total += lane;
    }
  }
  return total;
}

void apply_fixed_blends(View in, const Blends& blends, View out) {
  const FixedBlender blender(blends);
  for (int y = 0; y < in.height; ++y) {
    for (ptrdiff_t x = 0; x < in.width; x += kPixels) {
      V v[3];
      blender.run(in.row(y) + 3 * x, v);
      hn::StoreInterleaved3(hn::DemoteTo(DBytes(), v[0]), hn::DemoteTo(DBytes(), v[1]),
                            hn::DemoteTo(DBytes(), v[2]), DBytes(), out.row(y) + 3 * x);
    }
  }
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(sum_fixed_greys);
HWY_EXPORT(apply_fixed_blends);

int64_t sum_fixed_greys(const View& image, const Blends& blends) {
  return HWY_DYNAMIC_DISPATCH(sum_fixed_greys)(image, blends);
}

void apply_fixed_blends(const View& in, const Blends& blends, const View& out) {
  HWY_DYNAMIC_DISPATCH(apply_fixed_blends)(in, blends, out);
}

}  // namespace safeio
#endif
