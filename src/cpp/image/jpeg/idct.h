#pragma once

#include "image/view.h"

namespace safeio::jpeg {

/// Whether this processor runs `inverse_dct` and the kernels of ycc.h.
bool has_vector_kernels();

/// Turns a row of blocks, laid out as blocks.h says, into samples, and zeroes the blocks again.
/// It works in whole groups of blocks, and `out` must have room for that.
///
/// A block gives `block_size` samples. At 8 by 8 they equal those of libjpeg's accurate integer
/// method; at 4, 2 or 1 on a side they are means of those.
void inverse_dct(int16_t* blocks, size_t block_count, const int16_t* quantiser, Size block_size,
                 uint8_t* out, ptrdiff_t stride);

}  // namespace safeio::jpeg
