#pragma once

#include <string>

#include "base/bytes.h"
#include "base/dtype.h"
#include "sources/hdf5/library.h"

namespace safeio::hdf5 {

/// What one element of a dataset is, in NumPy's terms.
struct Element {
  DType dtype;
  Dims cell;               ///< The axes of an element that is itself an array.
  bool varying = false;    ///< Each element is a sequence of any length.
  bool converted = false;  ///< The stored bits are not those of `dtype`, so HDF5 must convert them.
  bool swapped = false;    ///< Stored big-endian, and not converted.
  std::string refusal;     ///< If it is not numeric, what it is instead, such as "strings".

  [[nodiscard]] uint64_t bytes() const { return volume(cell, dtype.size); }

  /// Turns whole elements, as they were read, into native ones.
  void finish(std::span<uint8_t> read) const;
};

// Callers of these hold the Lock.

Element element_of(hid_t type);

/// The type to give H5Dread, for a dataset of the type `stored`.
Id memory_type(const Element& element, hid_t stored);

}  // namespace safeio::hdf5
