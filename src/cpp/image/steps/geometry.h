#pragma once

// The geometric steps that carry torchvision's names, with its rounding and sampling.

#include <optional>

#include "image/pad.h"
#include "image/resize.h"

namespace safeio::steps {

/// To exactly `size`.
std::shared_ptr<Step> resize_to(Size size, Filter filter);

/// The shorter side to `shorter`, unless that takes the longer one past `longest`.
std::shared_ptr<Step> resize_shorter(std::optional<int> shorter, std::optional<int> longest,
                                     Filter filter);

/// Pads a smaller image with black.
std::shared_ptr<Step> center_crop(Size size);

/// With `pad_if_needed`, a smaller image is first padded with `padding`'s mode and fill.
std::shared_ptr<Step> random_crop(Size size, const Padding& padding, bool pad_if_needed);

std::shared_ptr<Step> random_resized_crop(Size size, std::array<double, 2> scale,
                                          std::array<double, 2> ratio, Filter filter);

std::shared_ptr<Step> random_mirror(double probability);

}  // namespace safeio::steps
