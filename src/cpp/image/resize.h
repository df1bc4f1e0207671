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

/// Appends a resize to `size`, unless the image has that size already.
void resize(Plan& plan, Size size, Filter filter);

}  // namespace safeio
