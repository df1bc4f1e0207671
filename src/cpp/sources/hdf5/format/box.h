#pragma once

#include <cstdint>

#include <limits>
#include <vector>

namespace safeio::hdf5 {

using Dims = std::vector<uint64_t>;

inline constexpr size_t kMostAxes = 32;

/// A rectangular part of a dataset.
struct Box {
  Dims start, count;
};

/// The product, or the largest number where that would overflow.
inline uint64_t times(uint64_t a, uint64_t b) {
  return __builtin_mul_overflow(a, b, &a) ? std::numeric_limits<uint64_t>::max() : a;
}

/// The product of `sides` and `unit`, as by `times`.
inline uint64_t volume(const Dims& sides, uint64_t unit = 1) {
  for (const uint64_t side : sides) unit = times(unit, side);
  return unit;
}

inline uint64_t divide_up(uint64_t a, uint64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

/// The bytes between the elements of each axis, in C order.
inline Dims steps_of(const Dims& shape, uint64_t element_bytes) {
  Dims steps(shape.size());
  for (size_t i = shape.size(); i-- > 0; element_bytes *= shape[i]) steps[i] = element_bytes;
  return steps;
}

/// Whether a box of these sides lies in one run of bytes, in C order, when laid out by `steps`.
inline bool is_dense(const Dims& count, const Dims& steps, uint64_t element_bytes) {
  for (size_t i = count.size(); i-- > 0; element_bytes *= count[i]) {
    if (count[i] > 1 && steps[i] != element_bytes) return false;
  }
  return true;
}

/// Moves `at` on to the next place below `count`, in C order. False after the last.
inline bool advance(Dims& at, const Dims& count) {
  for (size_t i = at.size(); i-- > 0; at[i] = 0) {
    if (++at[i] < count[i]) return true;
  }
  return false;
}

}  // namespace safeio::hdf5
