#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace safeio::hdf5 {

/// One axis of a copy, with the bytes from each element to the next on either side.
struct Stride {
  size_t count, from, to;
};

/// Copies an array of any rank from one layout to another. It reorders `axes`.
void strided_copy(const uint8_t* from, uint8_t* to, std::span<Stride> axes, size_t element_bytes);

}  // namespace safeio::hdf5
