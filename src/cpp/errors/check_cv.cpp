#include "errors/check_cv.h"

#include <new>

namespace safeio {

void throw_opencv_error(const cv::Exception& failure) {
  if (failure.code == cv::Error::StsNoMem) throw std::bad_alloc();
  const bool assertion = failure.code == cv::Error::StsAssert;
  Error error(ErrorKind::OpenCV,
              cat("OpenCV's ", failure.func, assertion ? " requires " : " failed: ", failure.err,
                  " (code ", failure.code, ")"));
  error.opencv = {.code = failure.code,
                  .line = failure.line,
                  .err = failure.err,
                  .file = failure.file,
                  .func = failure.func,
                  .msg = failure.msg,
                  .what = failure.what()};
  throw std::move(error);
}

}  // namespace safeio
