#pragma once

#include "base/limits.h"
#include "sources/folder/image_list.h"

namespace safeio::folder {

/// Reads a list of images, and touches none of them. Its lines tell which kind it is:
///
///     id  label...  path     MXNet's .lst
///     [key]  path  label     CNTK's map file, and Caffe's list
///
/// A header may give another order. It narrows a .lst's labels unless they number `label_width`.
/// Lines before `first_line` are passed over.
/// A line that cannot be understood takes a position, as damage. A file that is mostly such lines,
/// an empty one and a .lst that repeats an id are FormatErrors.
ImageList read_list(const std::string& path, const Limits& limits, int64_t label_width = 0,
                    int64_t first_line = 0);

}  // namespace safeio::folder
