#pragma once

#include <opencv2/core.hpp>

#include "errors/error.h"

namespace safeio {

/// Throws `failure` as an Error of kind OpenCV, or as std::bad_alloc if memory ran out.
[[noreturn]] void throw_opencv_error(const cv::Exception& failure);

}  // namespace safeio

/// Runs statements that call OpenCV, and turns its exceptions into ours.
#define CHECK_CV_NO_ASSERT(...)              \
  do {                                       \
    try {                                    \
      __VA_ARGS__;                           \
    } catch (const cv::Exception& failure) { \
      ::safeio::throw_opencv_error(failure); \
    }                                        \
  } while (false)
