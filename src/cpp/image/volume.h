#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "base/rng.h"

namespace safeio {

/// What is to be done to a volume and its masks: a box of them to keep, and changes to the values.
struct Volume {
  using Sides = std::array<int64_t, 3>;  ///< Depth, height and width.

  /// How a step sees each channel's stored value x: as (x - mean) * gain.
  using Units = std::vector<std::array<float, 2>>;

  /// Multiplies the values by `factor`, and then adds normal noise.
  struct Change {
    const Units* units;
    float factor = 1, deviation = 0;
    uint64_t seed = 0;
  };

  /// Keeps `size` from `corner` on, which is counted in the volume as flipped so far. A size that
  /// does not fit is a SchemaError.
  void crop(Sides corner, Sides size);

  Sides start{}, sides{};  ///< Of the stored box that is kept.
  std::array<bool, 3> flipped{};
  std::vector<Change> changes;

  /// If there is a mask: a place in the stored box that has one of its labels other than 0, with
  /// the same chance for each label.
  std::function<std::optional<Sides>(const Volume& volume, Rng& rng)> pick_labelled;
};

}  // namespace safeio
