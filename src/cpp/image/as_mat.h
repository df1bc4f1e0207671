#pragma once

#include "errors/check_cv.h"
#include "image/view.h"

namespace safeio {

/// The same pixels as a cv::Mat. OpenCV writes into it, given a result of that size and type.
/// Each byte of a pixel is a channel, so other types than uint8 can only be moved about.
/// Call it inside CHECK_CV_NO_ASSERT.
inline cv::Mat as_mat(const View& view) {
  return {view.height, view.width, CV_8UC(static_cast<int>(view.pixel_bytes())), view.data,
          static_cast<size_t>(view.stride)};
}

}  // namespace safeio
