#pragma once

#include "base/limits.h"
#include "sources/annotated/annotations.h"

namespace safeio::annotated {

struct YoloOptions {
  bool masks = false;    ///< Whether polygons are kept.
  size_t keypoints = 0;  ///< How many follow a box.
  size_t keypoint_numbers = 3;
};

/// Adds the objects of a file of labels to the last image. A bad line becomes its damage. Returns
/// whether there is such a file.
bool read_yolo_labels(const std::string& path, const YoloOptions& options, const Limits& limits,
                      Annotations& into);

}  // namespace safeio::annotated
