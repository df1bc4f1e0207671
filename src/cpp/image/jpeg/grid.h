#pragma once

#include "image/jpeg/markers.h"

namespace safeio::jpeg {

/// How the blocks of a JPEG are arranged.
struct Grid {
  Size sampling;  ///< The luma's blocks in an MCU, where each chroma plane has one.
  Size mcus;

  /// Nothing unless the frame has 8 bits, is grey, 4:4:4, 4:2:2 or 4:2:0, and this processor has
  /// the kernels that turn such blocks into pixels.
  static std::optional<Grid> of(const Frame& frame);

  /// A component's blocks in an MCU.
  [[nodiscard]] Size blocks(int component) const { return component == 0 ? sampling : Size{1, 1}; }
};

/// The components that pixels of `channels` are made from.
inline int planes_for(const Frame& frame, int channels) {
  return channels == 1 ? 1 : frame.component_count;
}

/// Takes the coefficients of a window of MCUs, one row of MCUs at a time, from the top.
class BlockSink {
 public:
  virtual ~BlockSink() = default;

  [[nodiscard]] virtual Rect window() const = 0;

  /// The zeroed place for one of a component's rows of blocks, or null if it isn't needed.
  [[nodiscard]] virtual int16_t* blocks(int component, int row) const = 0;

  /// The last coefficient, in zigzag order, that matters to a component.
  [[nodiscard]] virtual size_t last_needed(int /*component*/) const { return 63; }

  /// Uses the blocks, which are those of MCU row `mcu_row`, and zeroes them.
  virtual void take_row(int mcu_row) = 0;
};

}  // namespace safeio::jpeg
