#pragma once

// OpenCV's operations on whole arrays of any of its types, for callers outside the engine. Input
// that OpenCV refuses is an OpenCVError.

#include <array>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "image/view.h"

namespace safeio {

/// Borrowed values of the shape (height, width, channels), with gaps only between rows. Unlike a
/// View, it needs no slack.
struct ImageArray {
  void* data = nullptr;
  Size size;
  int channels = 1;
  DType dtype = kUInt8;
  size_t stride = 0;
};

/// cv::resize to the size of `out`, which has the type and channels of `in`.
void resize_array(const ImageArray& in, const ImageArray& out, int interpolation);

/// cv::copyMakeBorder, with `in` at (left, top) of `out`.
void border_array(const ImageArray& in, const ImageArray& out, int left, int top, int type,
                  const std::array<double, 4>& values);

/// cv::imencode of grey, BGR or BGRA values.
std::vector<uint8_t> encode_array(const ImageArray& in, const std::string& extension,
                                  const std::vector<int>& options);

}  // namespace safeio
