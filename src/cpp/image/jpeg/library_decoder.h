#pragma once

#include "image/jpeg/grid.h"

namespace safeio::jpeg {

/// Decodes `rect` of any JPEG with libjpeg-turbo, with the pixels of a full decode.
/// With a `reduction` of 2, 4 or 8, `rect` is in the pixels of an image that much smaller.
/// It reads to the end of the image data whatever `rect` is, and a block that lacks data anywhere
/// is a DecodeError. But with `cut_off`, a file that ends early gives the rows or scans that it
/// has, and grey elsewhere.
View decode_with_library(const Decoding& job, const Frame& frame, Rect rect, int reduction,
                         bool cut_off);

/// Likewise, all the samples of a JPEG that has 12 bits to each.
View decode_12_bits(const Decoding& job, const Frame& frame, bool cut_off);

/// Gives `sink`, whose window is the whole image, the coefficients of a file that has just been
/// decoded without a notice. False if libjpeg finds fault with it even so.
bool read_blocks_with_library(const Decoding& job, const Frame& frame, const Grid& grid,
                              BlockSink& sink);

}  // namespace safeio::jpeg
