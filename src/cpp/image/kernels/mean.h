#pragma once

// A weighted mean of images. `sums` has a float for each value, with no gaps and a Scratch's slack.

#include "image/view.h"

namespace safeio {

void add_weighted(const View& image, float weight, float* sums);

/// Rounds down. `out` has no gaps between rows, and a Scratch's slack.
void write_mean(const float* sums, const View& out);

}  // namespace safeio
