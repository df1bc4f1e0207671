#pragma once

#include <span>

#include "image/view.h"

namespace safeio {

/// Turns each colour x of a pixel into gain * x plus either grey_gain * the pixel's grey or, if
/// that gain is 0, the colour's bias. The result is made whole, and clamped to 0..255. With a gain
/// of 1 the biases must be whole, and with a smaller one the result must not leave that range.
struct Blend {
  float gain = 1;
  float grey_gain = 0;
  std::array<float, 3> bias{};
};

struct Blends {
  static constexpr size_t kMost = 6;

  std::span<const Blend> list;
  std::array<float, 3> grey_weights{};
  bool truncate = false;  ///< Otherwise values go to the nearest whole number, and ties to even.
};

/// The sum of the whole-number greys that `image` would have after `blends`.
int64_t sum_greys(const View& image, const Blends& blends);

/// Writes `in` after `blends` to `out`, which has no gaps between rows and a Scratch's slack.
void apply_blends(const View& in, const Blends& blends, const View& out);

/// The same two in 16-bit integers, for RGB and rounding to the nearest. Gains must be multiples of
/// 2^-kFixedGainBits and less than 16 in size, and a grey gain is taken as 1 - gain. Ties go up;
/// before rounding, a grey may be off by 0.05, and a bias by its gain / 32.
inline constexpr int kFixedGainBits = 11;
int64_t sum_fixed_greys(const View& image, const Blends& blends);
void apply_fixed_blends(const View& in, const Blends& blends, const View& out);

}  // namespace safeio
