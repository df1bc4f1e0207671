#pragma once

// torchvision's rotation and affine steps. Angles are in degrees.

#include <optional>

#include "image/resize.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

struct Canvas {
  Filter filter = Filter::Nearest;
  Fill fill;
  std::optional<std::array<double, 2>> centre;  ///< From the top left corner; else the middle.
};

/// Anticlockwise. With `expand`, the result is large enough for the whole image.
std::shared_ptr<Step> random_rotation(Interval degrees, bool expand, const Canvas& canvas);

/// Clockwise. `translate` is the longest shift, as shares of the width and the height.
std::shared_ptr<Step> random_affine(Interval degrees, std::array<double, 2> translate,
                                    Interval scale, Interval shear_x, Interval shear_y,
                                    const Canvas& canvas);

}  // namespace safeio::steps
