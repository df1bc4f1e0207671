#pragma once

#include "image/projection.h"

namespace safeio::steps {

/// torchvision's: each corner moves inwards by up to `distortion` times half of each side.
std::shared_ptr<Step> random_perspective(double distortion, double probability, const Brush& brush);

}  // namespace safeio::steps
