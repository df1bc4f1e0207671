#include "tools/lettering.h"

#include <opencv2/imgproc.hpp>

#include "image/as_mat.h"

namespace safeio {
namespace {

constexpr int kFont = cv::FONT_HERSHEY_SIMPLEX;
constexpr double kScale = 0.4;

int width_of(const std::string& text) {
  int baseline = 0, width = 0;
  CHECK_CV_NO_ASSERT(width = cv::getTextSize(text, kFont, kScale, 1, &baseline).width);
  return width;
}

}  // namespace

void draw_line(const View& strip, const std::string& text) {
  std::string shown = text;
  size_t kept = std::min(text.size(), static_cast<size_t>(strip.width));
  while (kept > 0 && width_of(shown) > strip.width) shown = text.substr(0, --kept) + "...";
  CHECK_CV_NO_ASSERT(cv::Mat canvas = as_mat(strip);
                     cv::putText(canvas, shown, {0, strip.height - 4}, kFont, kScale,
                                 cv::Scalar::all(255), 1, cv::LINE_AA));
}

}  // namespace safeio
