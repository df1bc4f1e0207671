#pragma once

// torchvision's steps that change colours and sharpness.

#include "image/levels.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

/// In a random order. `hue` is in turns of the colour wheel, and the others are factors.
std::shared_ptr<Step> colour_jitter(Interval brightness, Interval contrast, Interval saturation,
                                    Interval hue);

std::shared_ptr<Step> random_grey(double probability);

/// The kernel's sides are odd. The border is reflected.
std::shared_ptr<Step> gaussian_blur(Size kernel, Interval sigma);

std::shared_ptr<Step> random_levels(double probability, LevelChange change);

std::shared_ptr<Step> random_sharpness(double probability, double factor);

}  // namespace safeio::steps
