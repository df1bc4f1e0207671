#pragma once

#include <cstddef>

namespace safeio {

/// An element type in native byte order, with NumPy's letters for the kinds.
struct DType {
  char kind = 'u';  ///< 'b'ool, 'i'nt, 'u'nsigned, 'f'loat, 'c'omplex, or 'B' for bfloat16.
  size_t size = 1;

  bool operator==(const DType&) const = default;
};

inline constexpr DType kUInt8{'u', 1}, kInt8{'i', 1}, kInt32{'i', 4}, kInt64{'i', 8};
inline constexpr DType kFloat16{'f', 2}, kBFloat16{'B', 2}, kFloat32{'f', 4}, kFloat64{'f', 8};

}  // namespace safeio
