#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "base/fork_safe_mutex.h"
#include "image/as_mat.h"
#include "image/codecs/codec.h"
#include "image/codecs/quiet_opencv.h"

namespace safeio {
namespace {

ForkSafeMutex* const starting = new ForkSafeMutex;  // Never destroyed: threads may outlive main.

/// OpenCV sets its codecs up on first use, which is slow where they include GDAL. A child that was
/// forked meanwhile would wait for ever for the thread that was doing so.
void start_opencv_codecs() {
  static bool started = false;
  const std::lock_guard lock(*starting);
  if (!started) CHECK_CV_NO_ASSERT(cv::haveImageWriter(".bmp"));
  started = true;
}

}  // namespace

View decode_with_opencv(const Decoding& job) {
  const ImageHeader& header = job.header;
  const Bytes file = job.file;
  const View out = make_image(job.pixels, header.size, job.channels);
  const bool alpha = out.channels == 4 && header.channels == 4;
  const int flags = alpha ? cv::IMREAD_UNCHANGED
                          : (out.channels == 1 ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR) |
                                cv::IMREAD_IGNORE_ORIENTATION;
  cv::Mat decoded;
  {
    const MuteOpenCV mute;
    start_opencv_codecs();
    CHECK_CV_NO_ASSERT(
        decoded = cv::imdecode(cv::_InputArray(file.data(), static_cast<int>(file.size())), flags));
  }
  if (decoded.empty() || Size{decoded.cols, decoded.rows} != out.size()) {
    throw decode_error(cat("the ", header.format, " is damaged or cut short"));
  }
  if (decoded.channels() > 1) {
    const int code = decoded.channels() == 4 ? cv::COLOR_BGRA2RGBA : cv::COLOR_BGR2RGB;
    CHECK_CV_NO_ASSERT(cv::cvtColor(decoded, decoded, code));
  }
  convert_channels({decoded.data, decoded.cols, decoded.rows, decoded.channels(),
                    static_cast<ptrdiff_t>(decoded.step[0])},
                   out);
  return out;
}

}  // namespace safeio
