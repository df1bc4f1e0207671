#pragma once

// A warp's two halves, a row at a time: where each pixel comes from, and what lies there. Places
// are float32, and count from the centre of the first pixel. Their arrays have a Scratch's slack.

#include "image/view.h"

namespace safeio {

/// Three rows of three, on coordinates that are edges.
using Homography = std::array<double, 9>;

/// Whose arithmetic a warp has, and what becomes of pixels at the input's edge.
enum class Convention : uint8_t {
  Torchvision,      ///< On tensors, without a fill: the edge blends evenly into black.
  TorchvisionFill,  ///< That, and then another blend into the fill.
  Pillow            ///< The edge blends with nothing, and values are rounded down.
};

/// The places that row `y` of `window` comes from, in an image that keeps its `size`. Those far
/// outside it, and NaNs, become places a few pixels outside.
void find_places(const Homography& back, Convention convention, Size size, Rect window, int y,
                 float* xs, float* ys);

struct Sampling {
  View pixels;  ///< The part `held` of an image of `size`. Its bytes span less than 2 GiB.
  Rect held;
  Size size;
  Convention convention;
  bool cubic;  ///< Pillow's, whatever the convention. Otherwise bilinear.
  std::array<uint8_t, 4> fill;
};

/// Writes the pixels at `count` places, and up to a vector of pixels more.
void sample_places(const Sampling& from, const float* xs, const float* ys, int count, uint8_t* to);

}  // namespace safeio
