#pragma once

#include "image/resize.h"

namespace safeio {

/// An affine map, in OpenCV's coordinates: the centre of the first pixel is (0, 0).
struct Warp {
  std::array<double, 6> matrix{};  ///< Two rows of three.
  bool inverse = false;            ///< Whether it maps the output to the input.
  Filter filter = Filter::Linear;  ///< Nearest, Cubic or Lanczos; any other is taken as Linear.
  Fill fill;                       ///< What lies outside the input.
};

/// Appends a warp whose result has `size`. It gives the pixels of cv::warpAffine's fixed-point
/// arithmetic, but computes, and has decoded, only what later steps keep. A mask takes the nearest
/// pixels.
void warp(Plan& plan, Size size, const Warp& warp);

}  // namespace safeio
