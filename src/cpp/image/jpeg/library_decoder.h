#pragma once

#include "image/jpeg/markers.h"

namespace safeio::jpeg {

/// Decodes `rect` of any JPEG with libjpeg-turbo, into `scratch`, with the pixels of a full decode.
/// With a `reduction` of 2, 4 or 8, `rect` is in the pixels of an image that much smaller.
/// It reads to the end of the image data whatever `rect` is, and a block that lacks data anywhere
/// is a DecodeError.
View decode_with_library(Bytes file, const Frame& frame, Rect rect, int channels, int reduction,
                         const Limits& limits, Scratch& scratch);

}  // namespace safeio::jpeg
