#pragma once

#include "sources/source.h"

namespace safeio {

struct BoxRows {
  size_t room = 0;         ///< For a label.
  size_t label_width = 0;  ///< The length that every label must have, or 0 for any.
  float pad_value = -1;
};

/// The images of `images`, whose labels must be float32 of varying length, each with the checked
/// row of ImageDetRecordIter. The row is laid out in pairs, as keypoints are, which is how the
/// engine lets a step rewrite numbers; an odd one gets one more `pad_value`.
std::shared_ptr<Source> box_row_source(std::shared_ptr<const Source> images, BoxRows rows);

}  // namespace safeio
