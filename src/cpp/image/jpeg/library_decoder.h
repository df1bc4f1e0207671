#pragma once

#include "image/jpeg/markers.h"

namespace safeio::jpeg {

/// Decodes `rect` of any JPEG with libjpeg-turbo, with the pixels of a full decode.
/// With a `reduction` of 2, 4 or 8, `rect` is in the pixels of an image that much smaller.
/// It reads to the end of the image data whatever `rect` is, and a block that lacks data anywhere
/// is a DecodeError.
View decode_with_library(const Decoding& job, Rect rect, int reduction);

/// Likewise, with the rows or scans that a cut-off file has, and grey elsewhere.
View decode_cut_off(const Decoding& job, Rect rect, int reduction);

}  // namespace safeio::jpeg
