// BMP, WebP and PNM. We read their headers, so that limits apply first, and OpenCV decodes them.

#include <cctype>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "base/fork_safe_mutex.h"
#include "image/as_mat.h"
#include "image/codecs/codec.h"
#include "image/codecs/quiet_opencv.h"

namespace safeio {
namespace {

void require_bytes(Bytes file, uint64_t count, std::string_view format) {
  if (file.size() >= count) return;
  throw decode_error(cat("the ", format, " ends after ", with_commas(file.size()), " of at least ",
                         with_commas(count), " bytes"));
}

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

ImageHeader read_bmp_header(Bytes file, const Limits& limits) {
  require_bytes(file, 30, "BMP");
  const bool old = load<uint32_t>(&file[14]) == 12;
  const int64_t width = old ? load<uint16_t>(&file[18]) : load<int32_t>(&file[18]);
  const int64_t height = old ? load<uint16_t>(&file[20]) : load<int32_t>(&file[22]);
  const uint64_t depth = load<uint16_t>(&file[old ? 24 : 28]);
  const Size size = claimed_size("BMP", width, std::abs(height), limits);
  require_bytes(file, load<uint32_t>(&file[10]), "BMP");
  const bool run_lengths = !old && depth <= 8 && file.size() > 30 && file[30] != 0;
  if (!run_lengths) require_room("BMP", size, file.size(), size.area() * depth / 8);
  // Without bit masks, the fourth byte of a pixel is filler.
  const bool alpha = !old && depth == 32 && file.size() >= 70 && load<uint32_t>(&file[14]) >= 56 &&
                     load<uint32_t>(&file[30]) == 3 && load<uint32_t>(&file[66]) != 0;
  return {.format = "BMP", .size = size, .channels = alpha ? 4 : 3};
}

ImageHeader read_webp_header(Bytes file, const Limits& limits) {
  require_bytes(file, std::max<uint64_t>(30, uint64_t{load<uint32_t>(&file[4])} + 7), "WebP");
  const std::string_view kind = as_text(file.subspan(12, 4));
  int64_t width = load<uint16_t>(&file[26]) & 0x3FFF, height = load<uint16_t>(&file[28]) & 0x3FFF;
  bool alpha = false;
  if (kind == "VP8L") {
    const auto bits = load<uint32_t>(&file[21]);
    width = (bits & 0x3FFF) + 1;
    height = (bits >> 14 & 0x3FFF) + 1;
    alpha = (bits >> 28 & 1) != 0;
  } else if (kind == "VP8X") {
    if ((file[20] & 0x02) != 0) throw decode_error("the WebP is an animation, not an image");
    width = (load<uint32_t>(&file[23]) >> 8) + 1;
    height = (load<uint32_t>(&file[26]) >> 8) + 1;
    alpha = (file[20] & 0x10) != 0;
  } else if (kind != "VP8 ") {
    throw decode_error("the WebP's header is damaged");
  }
  ImageHeader header{.format = "WebP",
                     .size = claimed_size("WebP", width, height, limits),
                     .channels = alpha ? 4 : 3};
  // A lossy block of 16 by 16 takes more than a bit.
  if (kind == "VP8 ") require_room("WebP", header.size, file.size(), header.size.area() / 256 / 8);
  for (size_t at = 12; at + 8 <= file.size();) {
    const size_t length = load<uint32_t>(&file[at + 4]);
    if (length > file.size() - at - 8) break;
    if (as_text(file.subspan(at, 4)) == "EXIF") {
      header.orientation = exif_orientation(file.subspan(at + 8, length));
    }
    at += 8 + length + length % 2;
  }
  return header;
}

ImageHeader read_pnm_header(Bytes file, const Limits& limits) {
  size_t at = 2;
  const auto number = [&] {
    for (bool comment = false; at < file.size(); ++at) {
      comment = file[at] == '#' || (comment && file[at] != '\n' && file[at] != '\r');
      if (!comment && std::isspace(file[at]) == 0) break;
    }
    int64_t value = 0;
    for (; at < file.size() && std::isdigit(file[at]) != 0; ++at) {
      value = std::min<int64_t>(10 * value + (file[at] - '0'), INT32_MAX);
    }
    // OpenCV swallows this byte whatever it is, and could then read a size that passed no limit.
    if (at < file.size() && std::isspace(file[at]) == 0) {
      throw decode_error("the PNM's header is damaged");
    }
    return value;
  };
  const int kind = (file[1] - '1') % 3;  // Black and white, grey, or colour.
  const int64_t width = number(), height = number(), brightest = kind == 0 ? 1 : number();
  const Size size = claimed_size("PNM", width, height, limits);
  require_room("PNM", size, file.size(), kind == 0 ? size.area() / 8 : size.area());
  return {.format = "PNM",
          .size = size,
          .channels = kind == 2 ? 3 : 1,
          .bits = brightest > 255 ? 16 : 8};
}

void decode_with_opencv(Bytes file, const ImageHeader& header, const View& out) {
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
}

}  // namespace safeio
