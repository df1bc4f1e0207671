#pragma once

#include <array>
#include <span>

#include "base/rng.h"

namespace safeio {

/// Evenly spaced quantiles of the standard normal distribution. Picking one is many times faster
/// than Rng::normal, which would cost more than decoding the image.
using Quantiles = std::array<float, 4096>;

Quantiles normal_quantiles();

void add_noise(std::span<float> values, float deviation, Rng& rng);

}  // namespace safeio
