#pragma once

#include "sources/source.h"

namespace safeio {

/// Labels by record id, as a list file gives them.
struct LabelTable {
  std::string path;
  size_t width = 1;
  std::vector<int64_t> ids;   ///< Ascending, and all different.
  std::vector<float> labels;  ///< `width` for each id.
  /// For labels of varying length, in place of `width`: where each id's start, and the last end.
  std::vector<int64_t> starts;
};

/// The images of `images`, whose own labels must be of varying length, with the labels of `table`.
/// Reading a record that the table lacks is a SchemaError.
std::shared_ptr<Source> relabelled_source(std::shared_ptr<const Source> images, LabelTable table);

}  // namespace safeio
