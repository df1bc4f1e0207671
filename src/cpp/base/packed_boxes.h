#pragma once

// MXNet's label for detection: the header's width, an object's width, any more of the header, and
// then for each object its class, x1, y1, x2, y2 as fractions of the image, and any extras.

#include <cstddef>
#include <span>

namespace safeio {

/// ImageDetRecordIter's row starts with the channels, height and width, and the label's length.
inline constexpr size_t kBeforeLabel = 4;

struct LabelWidths {
  size_t header, object;
};

/// A SchemaError unless the label is finite, and holds its header and whole objects.
LabelWidths label_widths(std::span<const float> label);

}  // namespace safeio
