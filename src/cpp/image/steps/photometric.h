#pragma once

// torchvision's steps that change colours and sharpness.

#include "image/plan.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

/// In a random order. `hue` is in turns of the colour wheel, and the others are factors.
std::shared_ptr<Step> colour_jitter(Interval brightness, Interval contrast, Interval saturation,
                                    Interval hue);

std::shared_ptr<Step> random_grey(double probability);

/// The kernel's sides are odd. The border is reflected.
std::shared_ptr<Step> gaussian_blur(Size kernel, Interval sigma);

}  // namespace safeio::steps
