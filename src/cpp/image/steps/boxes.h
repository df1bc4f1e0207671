#pragma once

#include "image/plan.h"
#include "image/steps/sampling.h"

namespace safeio::steps {

// torchvision's steps that look at boxes. Without boxes they do nothing.

struct IoUCrop {
  Interval scale, aspect;
  std::vector<double> overlaps;  ///< One is drawn, and a box must reach it. 1 means no crop.
  int trials = 40;
};

/// A box whose centre the crop leaves out becomes four zeros.
std::shared_ptr<Step> random_iou_crop(IoUCrop settings);

std::shared_ptr<Step> sanitize_boxes(double least_side, double least_area);
std::shared_ptr<Step> clamp_boxes();
std::shared_ptr<Step> deliver_boxes_as(BoxFormat format);

}  // namespace safeio::steps
