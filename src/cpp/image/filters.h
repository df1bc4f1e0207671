#pragma once

// Changes that mix a pixel with its neighbours. They commute with mirroring.

#include "image/plan.h"

namespace safeio {

/// torchvision's: a factor of 0 blurs, and 1 changes nothing. The outermost pixels and alpha stay.
void sharpen(Plan& plan, double factor);

/// torchvision's Gaussian, within a `kernel` of odd sides. The border is reflected.
void blur(Plan& plan, Size kernel, double sigma);

/// Pillow's stand-in for a Gaussian: a box, three times over. `sigma` is at most 2.
void blur_as_pillow(Plan& plan, double sigma);

}  // namespace safeio
