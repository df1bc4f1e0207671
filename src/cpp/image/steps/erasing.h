#pragma once

// RandomErasing, both torchvision's and timm's.

#include "image/plan.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

/// How the rectangle is drawn.
struct Patch {
  double probability = 0;
  Interval scale{};                ///< Its share of the area.
  Interval ratio{};                ///< Its height over its width.
  std::array<int, 2> count{1, 1};  ///< The fewest and the most rectangles, which share `scale`.
};

/// Erases pixels, so any step may follow.
std::shared_ptr<Step> erase_pixels(const Patch& patch, std::array<uint8_t, 4> fill);

/// Erases the finished sample with normal noise, in the output's own values. Deviations of 0 give
/// a constant, and `flat` noise is drawn once for each channel of a rectangle. Only steps of this
/// kind may follow.
std::shared_ptr<Step> erase_values(const Patch& patch, std::array<float, 4> means,
                                   std::array<float, 4> deviations, bool flat = false);

}  // namespace safeio::steps
