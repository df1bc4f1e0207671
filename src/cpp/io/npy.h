#pragma once

#include <vector>

#include "base/bytes.h"
#include "base/dtype.h"

namespace safeio {

struct NpyArray {
  DType dtype;
  std::vector<int64_t> shape;
  Bytes values;  ///< In C order and native byte order, and not aligned.
};

/// The numbers in a NumPy .npy file. They lie in `file` or, if they had to be rearranged, in
/// `scratch`. An error's cause goes on from the file's name. Nothing is ever unpickled.
NpyArray parse_npy(Bytes file, std::vector<uint8_t>& scratch);

}  // namespace safeio
