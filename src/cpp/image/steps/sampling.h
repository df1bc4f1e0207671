#pragma once

// The random draws that torchvision's steps share.

#include "base/rng.h"
#include "image/view.h"

namespace safeio::steps {

using Interval = std::array<double, 2>;  ///< The least and the most.

inline double draw(Interval range, Rng& rng) { return rng.uniform(range[0], range[1]); }

/// The sides of a rectangle with a share `scale` of the image's area, whose first side is `ratio`
/// times its second. They may be 0, or too long for an int.
inline std::array<double, 2> draw_sides(Size image, Interval scale, Interval ratio, Rng& rng) {
  const double area = static_cast<double>(image.area()) * draw(scale, rng);
  const double aspect = std::exp(rng.uniform(std::log(ratio[0]), std::log(ratio[1])));
  return {std::nearbyint(std::sqrt(area * aspect)), std::nearbyint(std::sqrt(area / aspect))};
}

inline Rect place_at_random(Size part, Size image, Rng& rng) {
  const int y = rng.between(0, image.height - part.height);
  return {rng.between(0, image.width - part.width), y, part.width, part.height};
}

}  // namespace safeio::steps
