#pragma once

#include <array>
#include <cstdint>

#include "base/dtype.h"

namespace safeio {

/// What a field is to the transforms.
enum class Role {
  Image,     ///< Pixels, which every step acts on.
  Mask,      ///< Labels on the image's grid. They move with it, and are never blended.
  Boxes,     ///< Rows of x1, y1, x2, y2.
  Keypoints  ///< Rows of points, each x, y and perhaps a visibility.
};

inline bool has_pixels(Role role) { return role == Role::Image || role == Role::Mask; }

/// The bytes of one pixel, and zeros after them.
using Pixel = std::array<uint8_t, 8>;

/// What stands where there is no input, for each role.
struct Fill {
  std::array<uint8_t, 4> image{};
  double mask = 0;

  /// A mask's type that cannot hold its fill is a ConfigError.
  [[nodiscard]] Pixel pixel(Role role, DType dtype) const;
};

}  // namespace safeio
