#include "image/arrays.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "errors/check_cv.h"
#include "image/codecs/quiet_opencv.h"

namespace safeio {
namespace {

int depth_of(DType dtype) {
  constexpr std::pair<DType, int> kDepths[] = {
      {kUInt8, CV_8U},  {kInt8, CV_8S},     {{'u', 2}, CV_16U}, {{'i', 2}, CV_16S},
      {kInt32, CV_32S}, {kFloat32, CV_32F}, {kFloat64, CV_64F}};
  for (const auto& [known, depth] : kDepths) {
    if (dtype == known) return depth;
  }
  throw Error(ErrorKind::Config, "OpenCV has no images of this array's type",
              "convert it to uint8 or float32");
}

cv::Mat wrap(const ImageArray& array) {
  if (array.channels < 1 || array.channels > CV_CN_MAX) {
    throw Error(ErrorKind::Config,
                cat("an image must have 1 to ", CV_CN_MAX, " channels, not ", array.channels));
  }
  if (array.size.area() == 0) return {};
  return {array.size.height, array.size.width, CV_MAKETYPE(depth_of(array.dtype), array.channels),
          array.data, array.stride};
}

}  // namespace

void resize_array(const ImageArray& in, const ImageArray& out, int interpolation) {
  CHECK_CV_NO_ASSERT(cv::Mat result = wrap(out); cv::resize(
                         wrap(in), result, {out.size.width, out.size.height}, 0, 0, interpolation));
}

void border_array(const ImageArray& in, const ImageArray& out, int left, int top, int type,
                  const std::array<double, 4>& values) {
  if (in.size.area() == 0) throw Error(ErrorKind::Config, "an empty image cannot have a border");
  CHECK_CV_NO_ASSERT(cv::copyMakeBorder(
      wrap(in), wrap(out), top, out.size.height - in.size.height - top, left,
      out.size.width - in.size.width - left, type, {values[0], values[1], values[2], values[3]}));
}

std::vector<uint8_t> encode_array(const ImageArray& in, const std::string& extension,
                                  const std::vector<int>& options) {
  const MuteOpenCV muted;
  std::vector<uint8_t> file;
  bool encoded = false;
  CHECK_CV_NO_ASSERT(encoded = cv::imencode(extension, wrap(in), file, options));
  if (!encoded) {
    throw Error(ErrorKind::Config, cat("an image of ", in.size.width, "x", in.size.height,
                                       " cannot be encoded as ", quote(extension)));
  }
  return file;
}

}  // namespace safeio
