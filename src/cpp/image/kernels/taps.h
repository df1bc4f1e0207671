#pragma once

#include <utility>

#include "base/bytes.h"

namespace safeio {

enum class Kernel {
  Linear,    ///< Two taps whatever the scale, in cv::resize's fixed-point arithmetic.
  Triangle,  ///< Antialiased bilinear, in torchvision's.
  Cubic      ///< Antialiased bicubic, in torchvision's.
};

/// The weights for a run of output pixels along one axis.
struct Taps {
  int count = 0;               ///< Weights for each output pixel; even.
  int precision = 0;           ///< The weights add up to 2^precision.
  int32_t* first = nullptr;    ///< For each output, where its weights start within `reach`.
  int16_t* weights = nullptr;  ///< Those that would fall past `reach` are zero.
};

/// One axis of a resize: [origin, origin + extent) of the source becomes `length` pixels.
struct Axis {
  Kernel kernel;
  int source_length;
  int length;
  double origin;
  double extent;

  /// The first and the number of the source pixels that `count` outputs from `start` depend on.
  [[nodiscard]] std::pair<int, int> reach(int start, int count) const;

  /// The weights of the source pixels in `reach(index, 1)`, unrounded.
  void weigh(int index, double* weights) const;

  /// cv::resize treats the border differently on the two axes, hence `vertical`.
  Taps taps(int start, int count, bool vertical, Scratch& scratch) const;
};

}  // namespace safeio
