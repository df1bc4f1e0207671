#pragma once

#include "image/view.h"

namespace safeio {

/// Takes `count` values of a row away from their 3x3 blur by `factor`, or towards it if that is
/// under 1, as torchvision does. It reads one pixel of `image` all round them, and may write up to
/// a vector past them.
void sharpen_row(const uint8_t* from, size_t count, const View& image, float factor, uint8_t* to);

}  // namespace safeio
