#pragma once

// The augmentations of MXNet's ImageRecordIter, with its sampling and rounding. The members carry
// the names and meanings of its keywords; callers have checked their ranges.

#include "image/plan.h"
#include "image/resize.h"

namespace safeio::steps {

/// From `min_` to `max_` of a keyword.
template <class T>
struct Range {
  T least, most;

  [[nodiscard]] bool is_just(T value) const { return least == value && most == value; }
};

/// What `inter_method` chooses for a resize of the plan's image.
Filter mxnet_filter(int inter_method, const Plan& plan, Size to, Rng& rng);

/// The keyword `resize`.
void resize_shorter(Plan& plan, int side, int inter_method, Rng& rng);

/// Adds to hue, lightness and saturation in OpenCV's 8-bit HLS. Hue is clamped, not wrapped.
void shift_hls(Plan& plan, std::array<int, 3> shifts);

struct MXNetGeometry {
  Size size;  ///< Of the output.
  int resize = -1, inter_method = 1;
  bool rand_crop = false, random_resized_crop = false;
  Range<float> random_area{1, 1}, aspect_ratio{1, 1}, random_scale{1, 1}, img_size{0, 1e10F};
  Range<int> crop_size{-1, -1};
  int max_rotate_angle = 0;
  std::vector<int> rotate_list;  ///< A fixed `rotate` is a list of one.
  float max_shear_ratio = 0;
  int pad = 0;
  uint8_t fill_value = 255;
};

/// Resizes, warps, pads and crops.
std::shared_ptr<Step> mxnet_geometry(const MXNetGeometry& settings);

struct MXNetColour {
  float brightness = 0, contrast = 0, saturation = 0, pca_noise = 0;
  int random_h = 0, random_s = 0, random_l = 0;
};

/// Jitters, shifts hue, lightness and saturation, and adds PCA noise.
std::shared_ptr<Step> mxnet_colour(const MXNetColour& settings);

/// Varies the gain and the bias of the output's values.
std::shared_ptr<Step> mxnet_lighting(float max_random_contrast, float max_random_illumination);

}  // namespace safeio::steps
