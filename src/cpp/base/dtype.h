#pragma once

#include <cstddef>
#include <string>

namespace safeio {

/// An element type in native byte order, with NumPy's letters for the kinds.
struct DType {
  char kind = 'u';  ///< 'b'ool, 'i'nt, 'u'nsigned, 'f'loat, 'c'omplex, or 'B' for bfloat16.
  size_t size = 1;

  bool operator==(const DType&) const = default;
};

inline constexpr DType kUInt8{'u', 1}, kInt8{'i', 1}, kUInt16{'u', 2};
inline constexpr DType kInt32{'i', 4}, kInt64{'i', 8};
inline constexpr DType kFloat16{'f', 2}, kBFloat16{'B', 2}, kFloat32{'f', 4}, kFloat64{'f', 8};

/// As NumPy or torch calls it.
inline std::string name_of(DType dtype) {
  if (dtype.kind == 'b') return "bool";
  const char* kind = dtype.kind == 'u'   ? "uint"
                     : dtype.kind == 'i' ? "int"
                     : dtype.kind == 'c' ? "complex"
                     : dtype.kind == 'B' ? "bfloat"
                                         : "float";
  return kind + std::to_string(8 * dtype.size);
}

}  // namespace safeio
