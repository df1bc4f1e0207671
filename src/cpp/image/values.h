#pragma once

#include <string>

#include "image/view.h"

namespace safeio {

// Pixels of any type and with any number of channels. The vector kernels take only plain ones.

struct PixelType {
  DType dtype = kUInt8;
  int channels = 0;

  /// Whether it is 8-bit grey, RGB or RGBA.
  [[nodiscard]] bool plain() const {
    return dtype == kUInt8 && (channels == 1 || channels == 3 || channels == 4);
  }
  bool operator==(const PixelType&) const = default;
};

inline bool is_plain(const View& view) { return PixelType{view.dtype, view.channels}.plain(); }

/// Whether float32 holds every value of the type.
inline bool fits_float(DType dtype) { return dtype.size <= 2 || dtype == kFloat32; }

/// Converts real numbers of any type, which need not be aligned. `T` is float or double.
template <class T>
void load_values(const uint8_t* from, DType dtype, size_t count, T* values);

/// The other way. Whole numbers are rounded to the nearest that the type holds.
template <class T>
void store_values(const T* values, size_t count, DType dtype, uint8_t* into);

/// Grey to RGB, RGBA to RGB, or either to grey, in one type. Anything else is a SchemaError.
View with_channels(const View& in, int channels, Workspace& workspace);

/// Copies `count` values of `bytes` each, from one spacing in values to another.
void copy_spaced(const uint8_t* from, ptrdiff_t from_step, uint8_t* to, ptrdiff_t to_step,
                 size_t bytes, ptrdiff_t count);

}  // namespace safeio
