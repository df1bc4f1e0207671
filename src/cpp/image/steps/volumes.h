#pragma once

#include "image/plan.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

// The steps of a recipe of volumes.

std::shared_ptr<Step> center_crop_volume(Volume::Sides size);

/// With the chance `foreground`, the crop is around a labelled place of the mask, if there is one.
std::shared_ptr<Step> random_crop_volume(Volume::Sides size, double foreground);

std::shared_ptr<Step> random_flip_volume(size_t axis, double probability);

/// Multiplies the values, in `units`, by a factor, and adds noise.
std::shared_ptr<Step> change_volume(double probability, Interval factor, float deviation,
                                    Volume::Units units);

}  // namespace safeio::steps
