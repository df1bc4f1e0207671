#pragma once

#include <cstddef>
#include <cstdint>

// Row kernels with libjpeg's arithmetic. They read and write whole vectors, past `count`.
namespace safeio::jpeg {

/// Doubles `count` chroma samples across, with libjpeg's "fancy" triangle filter. If the plane is
/// halved down as well, `farther` is the second nearest row; otherwise it is null.
/// `sums` is room for count + 2 values and a vector.
void upsample_row(const uint8_t* nearer, const uint8_t* farther, size_t count, int16_t* sums,
                  uint8_t* out);

/// Makes `count` RGB or opaque RGBA pixels. With null chroma, they are grey.
void convert_row(const uint8_t* luma, const uint8_t* blue, const uint8_t* red, size_t count,
                 int channels, uint8_t* out);

}  // namespace safeio::jpeg
