#pragma once

// The geometric steps that carry torchvision's names, with its rounding and sampling.

#include <optional>

#include "image/pad.h"
#include "image/resize.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

/// To exactly `size`.
std::shared_ptr<Step> resize_to(Size size, Resizing how);

/// The shorter side to `shorter`, unless that takes the longer one past `longest`.
std::shared_ptr<Step> resize_shorter(std::optional<int> shorter, std::optional<int> longest,
                                     Resizing how);

/// With `pad_if_needed`, a smaller image is padded with black.
std::shared_ptr<Step> center_crop(Size size, bool pad_if_needed = true);

/// With `pad_if_needed`, a smaller image is first padded with `padding`'s mode and fill.
std::shared_ptr<Step> random_crop(Size size, const Padding& padding, bool pad_if_needed);

std::shared_ptr<Step> random_resized_crop(Size size, Interval scale, Interval ratio, Resizing how);

std::shared_ptr<Step> random_mirror(double probability);

std::shared_ptr<Step> random_vertical_flip(double probability);

/// A negative side crops, here and in `random_crop`.
std::shared_ptr<Step> border(const Padding& padding);

}  // namespace safeio::steps
