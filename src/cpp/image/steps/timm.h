#pragma once

// The geometric steps of timm that torchvision lacks.

#include "image/pad.h"
#include "image/resize.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

/// How timm's ResizeKeepRatio strays from the image's shape.
struct Stretching {
  double scale_probability = 0;
  Interval scale{1, 1};
  bool scale_is_area = false;  ///< Then it is the share of the area that `size` covers.
  double aspect_probability = 0;
  Interval aspect{1, 1};
};

/// Resizes to cover `size` if `longest` is 0, or to fit within it if that is 1.
std::shared_ptr<Step> resize_keeping_ratio(Size size, double longest, const Stretching& stretching,
                                           Resizing how);

/// Crops a side that is too long, and pads one that is too short with `border`'s mode and fill.
std::shared_ptr<Step> crop_or_pad(Size size, const Padding& border, bool at_random);

}  // namespace safeio::steps
