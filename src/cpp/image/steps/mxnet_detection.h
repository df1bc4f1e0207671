#pragma once

// The augmentations of MXNet's ImageDetRecordIter. The members carry the names and meanings of its
// keywords; callers have checked their ranges.

#include "image/steps/mxnet.h"

namespace safeio::steps {

/// A change of up to `most` either way, which is made with some probability.
struct Jitter {
  float most = 0, probability = 0;
};

struct CropSampler {
  Range<float> scale{0, 1}, aspect_ratio{1, 1};
  /// Some object must meet all three: its intersection with the crop, over their union, over the
  /// crop, and over itself.
  Range<float> overlap{0, 1}, sample_coverage{0, 1}, object_coverage{0, 1};
  int trials = 25;
};

struct MXNetDetection {
  enum class ResizeMode : uint8_t { Force, Shrink, Fit };

  Size size;  ///< Of the output.
  int resize = -1, inter_method = 1;
  Jitter hue, saturation, illumination, contrast;
  float rand_mirror_prob = 0, rand_pad_prob = 0, max_pad_scale = 1;
  uint8_t fill_value = 127;
  float rand_crop_prob = 0;
  std::vector<CropSampler> samplers;
  /// A crop keeps objects of which it has more than this share or, without one, the centre.
  std::optional<float> emit_overlap;
  ResizeMode resize_mode = ResizeMode::Force;
  float label_pad_value = -1;
};

/// All the steps. The plan's one field of points must be the row of a `box_row_source`, which this
/// rewrites.
std::shared_ptr<Step> mxnet_detection(const MXNetDetection& settings);

}  // namespace safeio::steps
