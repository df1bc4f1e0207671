#pragma once

// RandAugment, TrivialAugment, AutoAugment and AugMix, both torchvision's and timm's.

#include "image/steps/operations.h"

namespace safeio::steps {

/// Picks `count` times from `choices`, and applies each pick's operations in order. Picks are even
/// and may repeat; with a weight for each choice, they do not repeat.
std::shared_ptr<Step> policy(const std::vector<std::vector<Operation>>& choices, int count,
                             const std::vector<double>& weights);

/// Blends the image with `width` copies, each after `depth` even picks of `operations`; or after 1
/// to 3, if that is 0. `alpha` is that of the weights' Beta and Dirichlet distributions.
std::shared_ptr<Step> augmix(const std::vector<Operation>& operations, int width, int depth,
                             double alpha);

}  // namespace safeio::steps
