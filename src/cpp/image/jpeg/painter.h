#pragma once

#include "image/jpeg/grid.h"

namespace safeio::jpeg {

/// Turns the coefficients of a window of MCUs into pixels, one row of MCUs at a time, while they
/// are still in the cache.
class Painter final : public BlockSink {
 public:
  /// Prepares to paint `rect` of an image shrunk by `reduction`. `sampling` is the luma's blocks
  /// in an MCU, where each chroma plane has one.
  void start(const Frame& frame, Size sampling, Rect rect, int channels, int reduction,
             Scratch& pixels);

  /// The MCUs that `rect` depends on.
  [[nodiscard]] Rect window() const override { return window_; }
  [[nodiscard]] int16_t* blocks(int component, int row) const override;
  [[nodiscard]] size_t last_needed(int component) const override;

  /// Paints what the blocks complete.
  void take_row(int mcu_row) override;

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
