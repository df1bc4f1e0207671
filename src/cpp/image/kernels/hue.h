#pragma once

#include "image/view.h"

namespace safeio {

/// Turns the hue of an RGB or RGBA image by -0.5 to 0.5 `turns`, with torchvision's rounding.
/// `out` has no gaps between rows, and a Scratch's slack.
void turn_hue(const View& in, float turns, const View& out);

}  // namespace safeio
