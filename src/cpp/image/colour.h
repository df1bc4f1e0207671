#pragma once

// Brightness, contrast, saturation and offsets, fused: one pass over the pixels, and one more that
// only reads for each change of contrast. The arithmetic is float32, and each change ends in a
// rounded and clamped pixel, as if it had been made on its own.

#include "image/plan.h"

namespace safeio {

struct ColourChange {
  enum class Kind : uint8_t {
    Brightness,  ///< factor * x
    Contrast,    ///< factor * x + (1 - factor) * the whole image's mean grey
    Saturation,  ///< factor * x + (1 - factor) * the pixel's grey. A factor of 0 makes it grey.
    Offset       ///< x + offsets[channel]
  };

  Kind kind = Kind::Brightness;
  double factor = 1;
  std::array<int16_t, 3> offsets{};
};

/// How a result, and a pixel's grey, become whole numbers.
enum class Rounding : uint8_t { Nearest, Truncate };

/// Changes to make in order. An image of one channel is its own grey; alpha is left alone.
struct ColourChanges {
  static constexpr size_t kMost = 6;

  std::array<float, 3> grey_weights{};  ///< Of red, green and blue.
  Rounding rounding = Rounding::Nearest;
  std::array<ColourChange, kMost> changes{};
  size_t count = 0;

  /// Appends `change`, unless it would do nothing.
  void add(const ColourChange& change);
};

/// No changes yet, with torchvision's grey and rounding.
inline constexpr ColourChanges kTorchvisionColours{.grey_weights = {0.2989F, 0.587F, 0.114F},
                                                   .rounding = Rounding::Truncate};

/// `factor` to the nearest 1/2048. With such factors and rounding to the nearest, RGB images take
/// faster integer arithmetic, which may round the other way where a value is all but a tie.
double coarse_factor(double factor);

/// Appends the changes, if there are any. They commute with mirroring.
void change_colours(Plan& plan, const ColourChanges& changes);

}  // namespace safeio
