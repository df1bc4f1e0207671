#pragma once

// Warps with the pixels of torchvision's tensors, or of Pillow. Those of warp.h are OpenCV's.

#include "image/kernels/project.h"
#include "image/resize.h"

namespace safeio {

struct Brush {
  Filter filter = Filter::Nearest;  ///< Nearest, Linear or Cubic. Cubic is always Pillow's.
  Convention convention = Convention::Torchvision;
  Fill fill;  ///< What lies outside the input.
};

/// The map that undoes `map`, with 1 as its last entry. It is not finite if there is none.
Homography inverse(const Homography& map);

/// Appends a warp that keeps the size, and in which `back` takes the output to the input. Only what
/// later steps keep is computed and decoded. A mask takes the nearest pixels.
void project(Plan& plan, const Homography& back, const Brush& brush);

}  // namespace safeio
