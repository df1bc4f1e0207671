#pragma once

#include <span>

#include "image/view.h"

namespace safeio {

/// Filters with a symmetric kernel along each axis, in float32. The weights are given from the
/// middle outwards. `in` is larger than `out` by the kernels' reach on all sides. `out` has no
/// gaps between rows, and a Scratch's slack.
void convolve(const View& in, std::span<const float> across, std::span<const float> down,
              const View& out, Scratch& scratch);

}  // namespace safeio
