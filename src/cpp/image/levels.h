#pragma once

// Changes that give each level of a colour another level. Neighbours are fused: they become one
// table for each channel, from at most one histogram. Alpha is left alone.

#include "image/plan.h"

namespace safeio {

struct LevelChange {
  enum class Kind : uint8_t {
    Invert,        ///< 255 - x
    Solarize,      ///< Inverts the levels from `amount` up.
    SolarizeAdd,   ///< Adds `amount` to the levels under 128.
    Posterize,     ///< Keeps the highest `amount` bits.
    Brightness,    ///< `amount` * x, rounded down
    Autocontrast,  ///< Stretches each channel of the whole image to 0..255.
    Equalize       ///< Levels each channel's histogram of the whole image.
  };

  Kind kind = Kind::Invert;
  float amount = 0;
};

/// Appends `change` to each image. It commutes with mirroring.
void change_levels(Plan& plan, LevelChange change);

}  // namespace safeio
