#pragma once

#include "image/jpeg/markers.h"

namespace safeio::jpeg {

/// Turns the coefficients of a window of MCUs into pixels, one row of MCUs at a time, while they
/// are still in the cache.
class Painter {
 public:
  /// Prepares to paint `rect` of an image shrunk by `reduction`. `sampling` is the luma's blocks
  /// in an MCU, where each chroma plane has one.
  void start(const Frame& frame, Size sampling, Rect rect, int channels, int reduction,
             Scratch& pixels);

  /// The MCUs that `rect` depends on.
  [[nodiscard]] Rect window() const { return window_; }

  /// Where a component's row of blocks is to be decoded to, or null if it isn't needed.
  [[nodiscard]] int16_t* blocks(int component, int row) const;

  /// The last coefficient, in zigzag order, that matters to a component at its size.
  [[nodiscard]] size_t last_needed(int component) const;

  /// Paints what the blocks, which are those of MCU row `mcu_row`, complete.
  void paint(int mcu_row);

  [[nodiscard]] View result() const { return out_; }

 private:
  struct Plane {
    alignas(16) std::array<int16_t, 64> quantiser{};
    Size blocks;      ///< In an MCU.
    Size block_size;  ///< The samples that a block gives.
    size_t row_values = 0;
    int16_t* coefficients = nullptr;
    ptrdiff_t stride = 0;
    uint8_t* samples = nullptr;  ///< A ring of two MCU rows.

    [[nodiscard]] uint8_t* row(int y) const {
      return samples + (y & (2 * blocks.height * block_size.height - 1)) * stride;
    }
  };

  const uint8_t* chroma_row(int plane, int y);

  std::array<Plane, 3> planes_;
  int plane_count_ = 0;
  Size mcu_;     ///< In output pixels.
  Size chroma_;  ///< The samples in a whole chroma plane.
  bool halved_across_ = false, halved_down_ = false;
  Rect rect_, window_;
  int next_row_ = 0;
  View out_;
  Scratch coefficients_, samples_, sums_scratch_;
  int16_t* sums_ = nullptr;
  uint8_t* upsampled_ = nullptr;
};

}  // namespace safeio::jpeg
