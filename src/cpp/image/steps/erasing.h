#pragma once

// torchvision's RandomErasing.

#include "image/plan.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

/// How the rectangle is drawn.
struct Patch {
  double probability = 0;
  Interval scale{};  ///< Its share of the area.
  Interval ratio{};  ///< Its height over its width.
};

/// Erases pixels, so any step may follow.
std::shared_ptr<Step> erase_pixels(const Patch& patch, std::array<uint8_t, 4> fill);

/// Erases the finished sample with normal noise, in the output's own values. Deviations of 0 give
/// a constant. Only steps of this kind may follow.
std::shared_ptr<Step> erase_values(const Patch& patch, std::array<float, 4> means,
                                   std::array<float, 4> deviations);

}  // namespace safeio::steps
