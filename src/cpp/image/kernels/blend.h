#pragma once

#include <span>

#include "image/view.h"

namespace safeio {

/// Turns each colour x of a pixel into gain * x plus either grey_gain * the pixel's grey or, if
/// that gain is 0, the colour's bias. The result is made whole, and clamped to 0..255.
struct Blend {
  float gain = 1;
  float grey_gain = 0;
  std::array<float, 3> bias{};
};

struct Blends {
  std::span<const Blend> list;
  std::array<float, 3> grey_weights{};
  bool truncate = false;  ///< Otherwise values go to the nearest whole number, and ties to even.
};

/// The mean of the whole-number greys that `image` would have after `blends`.
float mean_grey(const View& image, const Blends& blends);

/// Writes `in` after `blends` to `out`, which has no gaps between rows and a Scratch's slack.
void apply_blends(const View& in, const Blends& blends, const View& out);

}  // namespace safeio
