#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace safeio {

/// Consecutive rows of a PNG, which are unfiltered together.
struct FilteredRows {
  static constexpr int kCount = 16;
  static constexpr int kLargestPixel = 8;
  /// Each row has this many bytes of zeros before it, and as many of any kind after it.
  static constexpr size_t kMargin = kCount * kLargestPixel;
  enum Filter : uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

  uint8_t* first;  ///< The row above it is already unfiltered, or is zeros.
  ptrdiff_t stride;
  size_t row_bytes;
  int pixel_bytes;
  std::array<uint8_t, kCount> filters;
};

/// Undoes PNG's filters, in place.
void unfilter(const FilteredRows& rows);

/// Copies a row and undoes the Sub filter, which is the only one that OpenCV writes by default.
/// It may read and write 15 bytes too many.
void undo_sub(const uint8_t* from, size_t bytes, int pixel_bytes, uint8_t* to);

}  // namespace safeio
