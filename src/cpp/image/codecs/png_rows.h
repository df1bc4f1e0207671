#pragma once

#include "image/codecs/codec.h"

namespace safeio {

/// What libpng has read in a PNG that is not interlaced, and has samples of 8 or 16 bits.
struct PngRows {
  Bytes chunks;  ///< The file, from its first chunk of pixels on.
  int bands;     ///< As stored.
  int sample_bytes;
  std::array<std::array<uint8_t, 4>, 256> palette;
};

/// Gives libpng's pixels, faster. It gives nothing for a file that is unusual or at all damaged:
/// libpng then decides, and says what is wrong.
std::optional<View> decode_png_rows(const PngRows& png, const Decoding& job, int channels,
                                    DType dtype);

}  // namespace safeio
