#pragma once

// The random draws that torchvision's steps share.

#include <numeric>
#include <span>
#include "base/rng.h"
#include "image/view.h"

namespace safeio::steps {

using Interval = std::array<double, 2>;  ///< The least and the most.

inline double draw(Interval range, Rng& rng) { return rng.uniform(range[0], range[1]); }

/// The number of one of the weights, of which some must be positive.
inline size_t draw_weighted(std::span<const double> weights, Rng& rng) {
  double left = rng.uniform(0, std::accumulate(weights.begin(), weights.end(), 0.0));
  size_t chosen = 0;
  for (size_t i = 0; i < weights.size() && left >= 0; ++i) {
    if (weights[i] > 0) chosen = i;
    left -= weights[i];
  }
  return chosen;
}

/// From Beta(a, b), however small those are.
double draw_beta(double a, double b, Rng& rng);

/// Evenly on a logarithmic scale.
inline double draw_ratio(Interval range, Rng& rng) {
  return std::exp(rng.uniform(std::log(range[0]), std::log(range[1])));
}

/// One entry of a list that is not empty, evenly.
template <class List>
const auto& pick(const List& list, Rng& rng) {
  return list[rng.between(0, static_cast<int>(list.size()) - 1)];
}

/// The sides of a rectangle with a share `scale` of the image's area, whose first side is `ratio`
/// times its second. They may be 0, or too long for an int.
inline std::array<double, 2> draw_sides(Size image, Interval scale, Interval ratio, Rng& rng) {
  const double area = static_cast<double>(image.area()) * draw(scale, rng);
  const double aspect = draw_ratio(ratio, rng);
  return {std::nearbyint(std::sqrt(area * aspect)), std::nearbyint(std::sqrt(area / aspect))};
}

inline Rect place_at_random(Size part, Size image, Rng& rng) {
  const int y = rng.between(0, image.height - part.height);
  return {rng.between(0, image.width - part.width), y, part.width, part.height};
}

}  // namespace safeio::steps
