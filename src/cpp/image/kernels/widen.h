#pragma once

#include "image/output.h"

namespace safeio {

/// Makes planes of float32 of the size `canvas` from smaller 8-bit ones, through `values`, with
/// zeros below and to the right. The stores bypass the caches.
void widen_planes(const uint8_t* planes, int channels, Size size, const ValueMap& values,
                  Size canvas, float* into, Scratch& scratch);

}  // namespace safeio
