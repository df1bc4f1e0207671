#pragma once

// What the augmentation policies are made of. Their tables are data, and come from the caller.

#include "image/projection.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

/// How an operation's amount is drawn: a level, and then `offset` + `slope` * that.
struct Magnitude {
  std::vector<double> levels{0};  ///< One is picked evenly.
  double deviation = 0;  ///< Of normal noise on the level. If infinite, it is even from 0 up.
  double most = 1;       ///< A noisy level is clamped from 0 to this.
  double slope = 1;
  double offset = 0;
  bool either_sign = false;  ///< Whether the slope is negated half of the time.
  bool whole = false;        ///< Whether the product loses its fraction.
  Interval bounds{-1e9, 1e9};
};

struct Operation {
  enum class Kind : uint8_t {
    Identity,
    ShearX,  ///< About the top left corner.
    ShearY,
    TranslateX,  ///< In pixels.
    TranslateY,
    TranslateXShare,  ///< As a share of the side.
    TranslateYShare,
    Rotate,  ///< In degrees, anticlockwise.
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    SolarizeAdd,
    AutoContrast,
    Equalize,
    Invert,
    Blur,     ///< Pillow's, with this deviation.
    BlurUpTo  ///< Likewise, with one between 0.1 and this.
  };

  Kind kind = Kind::Identity;
  double probability = 1;
  Magnitude magnitude;
  std::vector<Brush> brushes{Brush{}};  ///< For a warp. One is picked evenly.

  /// Draws its choices, and appends to `plan`.
  void apply(Plan& plan, Rng& rng) const;
};

}  // namespace safeio::steps
