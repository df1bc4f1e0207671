#pragma once

// From the samples that a codec gives to what a caller asked for.

#include "image/orientation.h"

namespace safeio {

/// The channels of the 8-bit picture that has all of grey, grey and alpha, RGB or RGBA.
inline int picture_channels(int bands) { return bands == 1 || bands == 3 ? bands : 4; }

/// Brings uint16 samples whose full brightness is `white` to the nearest uint8, in place.
View round_to_8_bits(const View& samples, uint32_t white);

/// Grey, RGB or RGBA of 8 bits, from unsigned samples, which it overwrites. The result lies in
/// their memory or in `scratch`. Bands after the fourth are dropped.
View to_picture(const View& samples, uint32_t white, int channels, Scratch& scratch);

/// Copies RGB or RGBA pixels to `to`, with red and blue exchanged and no gaps between rows.
void copy_as_bgr(const View& picture, uint8_t* to);

/// One band of whole numbers, as uint8 or uint16. Others are a SchemaError.
View to_labels(const View& samples, Scratch& scratch);

/// `Orientation::apply`, for pixels of any size.
View turn_upright(const View& stored, Orientation orientation, Scratch& scratch);

}  // namespace safeio
