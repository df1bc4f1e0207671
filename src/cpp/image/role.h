#pragma once

#include <array>
#include <cstdint>

#include "base/dtype.h"
#include "image/view.h"

namespace safeio {

/// What a field is to the transforms.
enum class Role {
  Image,      ///< Pixels, which every step acts on.
  Mask,       ///< Labels on the image's grid. They move with it, and are never blended.
  Boxes,      ///< Rows of x1, y1, x2, y2.
  Keypoints,  ///< Rows of points, each x, y and perhaps a visibility.
  PerBox,     ///< A row of anything for each box, which leaves with it.
  Volume,     ///< Values on three axes, with or without channels.
  VolumeMask  ///< Labels on the volume's grid.
};

inline bool has_pixels(Role role) { return role == Role::Image || role == Role::Mask; }

inline bool has_voxels(Role role) { return role == Role::Volume || role == Role::VolumeMask; }

/// The bytes of a pixel's first four channels, and zeros after them.
using Pixel = std::array<uint8_t, 32>;

/// All the bytes of a pixel of `image`. Channels past the fourth are as the first.
const uint8_t* whole_pixel(const Pixel& pixel, const View& image, Scratch& scratch);

/// What stands where there is no input, for each role.
struct Fill {
  std::array<double, 4> image{};
  double mask = 0;

  /// A mask's type that cannot hold its fill is a ConfigError.
  [[nodiscard]] Pixel pixel(Role role, DType dtype) const;
};

}  // namespace safeio
