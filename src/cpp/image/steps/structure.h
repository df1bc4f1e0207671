#pragma once

#include <functional>

#include "image/plan.h"

namespace safeio::steps {

// Steps that arrange other steps, or change what kind of image the next ones get.

/// Runs one of the lists, which may be empty. `weights` need not add up to 1.
std::shared_ptr<Step> one_of_lists(std::vector<Steps> lists, std::vector<double> weights);

/// Runs all the lists, in a random order.
std::shared_ptr<Step> shuffled_lists(std::vector<Steps> lists);

std::shared_ptr<Step> corner_crop(Size size, bool right, bool bottom);

std::shared_ptr<Step> to_channels(int channels);

/// Makes another image from a whole one, in `memory`. The seed is the sample's own.
using PixelFunction = std::function<View(const View& image, uint64_t seed, Scratch& memory)>;

/// Computes each image, and goes on from what `function` makes of it.
std::shared_ptr<Step> through_function(PixelFunction function);

}  // namespace safeio::steps
