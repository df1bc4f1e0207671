#pragma once

#include "image/plan.h"

namespace safeio {

/// The first values are OpenCV's codes, and give cv::resize's pixels. The antialiased ones give
/// torchvision's.
enum class Filter {
  Nearest = 0,
  Linear = 1,
  Cubic = 2,
  Area = 3,
  Lanczos = 4,
  NearestExact = 6,
  AntialiasedLinear = 16,
  AntialiasedCubic = 17
};

struct Resizing {
  Filter filter = Filter::AntialiasedLinear;
  bool as_torchvision = true;  ///< Its nearest filters round differently from OpenCV's.
};

/// Appends a resize to `size`. Whatever the filter, a mask takes torchvision's nearest pixels, or
/// its exact ones for NearestExact.
void resize(Plan& plan, Size size, Resizing how);

/// As OpenCV resizes.
inline void resize(Plan& plan, Size size, Filter filter) {
  resize(plan, size, Resizing{filter, false});
}

}  // namespace safeio
