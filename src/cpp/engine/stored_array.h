#pragma once

#include "sources/source.h"

namespace safeio {

/// A region of an array, wherever it lies in memory.
struct ArrayView {
  const uint8_t* data;                             ///< Of its first element.
  std::array<ptrdiff_t, Region::kMostAxes> steps;  ///< In bytes, along each axis.
};

/// Looks at a region of a field that has `shape`, and elements of `bytes` each. If the reader left
/// it unread, just that region is read, into `scratch`.
ArrayView look_at(const Value& value, std::span<const int64_t> shape, size_t bytes,
                  const Region& region, Scratch& scratch);

}  // namespace safeio
