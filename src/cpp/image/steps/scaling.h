#pragma once

#include "image/pad.h"
#include "image/resize.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

// The steps with which detection, segmentation and super-resolution vary their images.

/// Resizes to fit `target`, times a factor from `scale`.
std::shared_ptr<Step> scale_jitter(Size target, Interval scale, Resizing how);

/// Scales so that the shorter side is one of `shorter`, and the longer at most `longest`.
std::shared_ptr<Step> random_shortest_size(std::vector<int> shorter, std::optional<int> longest,
                                           Resizing how);

/// Resizes the shorter side to a length from `least` up to, but not including, `end`.
std::shared_ptr<Step> random_resize(int least, int end, Resizing how);

/// Puts the image anywhere on a canvas that is larger by a factor from `sides`.
std::shared_ptr<Step> random_zoom_out(double probability, Interval sides, Fill fill);

/// Pads below and to the right, as far as the image is smaller than `size`.
std::shared_ptr<Step> pad_up_to(Size size, Fill fill);

std::shared_ptr<Step> random_transpose(double probability);

/// Puts red, green and blue in a random order.
std::shared_ptr<Step> shuffle_channels();

}  // namespace safeio::steps
