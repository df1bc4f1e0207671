#include "image/codecs/codec.h"

#include <opencv2/imgproc.hpp>

#include "image/as_mat.h"

namespace safeio {

Size claimed_size(std::string_view format, int64_t width, int64_t height, const Limits& limits) {
  constexpr int64_t kLongestSide = 1 << 28;
  if (width < 1 || height < 1) {
    throw decode_error(cat("the ", format, "'s header gives it a size of ", width, "x", height));
  }
  if (width > kLongestSide || height > kLongestSide ||
      static_cast<uint64_t>(width * height) > limits.pixels) {
    throw_past_limit(cat("the ", format, "'s header claims ", width, "x", height, " pixels"),
                     "pixels", limits.pixels);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

void require_room(std::string_view format, Size size, uint64_t bytes, uint64_t least) {
  // A small image is cheap to try, and its decoder can say more of what is wrong.
  constexpr uint64_t kSmall = 1 << 22;
  if (bytes >= least || size.area() <= kSmall) return;
  throw decode_error(cat("the ", format, " is cut short or damaged: ", with_commas(bytes),
                         " bytes cannot hold all of ", size.height, " rows of ", size.width,
                         " pixels"));
}

void limit_samples(const ImageHeader& header, const Limits& limits) {
  const uint64_t pixel_bytes = header.bands * header.dtype.size;
  if (pixel_bytes <= 8 || header.size.area() / 8 <= limits.pixels / pixel_bytes) return;
  throw_past_limit(
      cat("the ", header.format, "'s header claims ", header.size.width, "x", header.size.height,
          " pixels of ", with_commas(pixel_bytes), " bytes, where every 8 bytes count as a pixel"),
      "pixels", limits.pixels);
}

void require_bytes(Bytes file, uint64_t count, std::string_view format) {
  if (file.size() >= count) return;
  throw decode_error(cat("the ", format, " ends after ", with_commas(file.size()), " of at least ",
                         with_commas(count), " bytes"));
}

void Decoding::note_filled() const {
  notices.push_back({"truncated", cat("a ", header.format, " is cut short, and what it lacks is ",
                                      "filled in (truncated=\"fill\")")});
}

int exif_orientation(Bytes exif) {
  if (exif.size() > 6 && as_text(exif).starts_with("Exif")) exif = exif.subspan(6);
  if (exif.size() < 8 || exif[0] != exif[1] || (exif[0] != 'I' && exif[0] != 'M')) return 1;
  const bool big = exif[0] == 'M';
  const auto u16 = [&](size_t at) {
    return big ? load_be16(&exif[at]) : load<uint16_t>(&exif[at]);
  };
  const auto u32 = [&](size_t at) {
    return big ? load_be32(&exif[at]) : load<uint32_t>(&exif[at]);
  };
  const size_t directory = u32(4);
  if (directory + 2 > exif.size()) return 1;
  constexpr uint32_t kOrientationTag = 0x0112, kLong = 4;
  const size_t end = std::min(exif.size(), directory + 2 + size_t{12} * u16(directory));
  for (size_t entry = directory + 2; entry + 12 <= end; entry += 12) {
    if (u16(entry) != kOrientationTag) continue;
    const uint32_t value = u16(entry + 2) == kLong ? u32(entry + 8) : u16(entry + 8);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

void convert_channels(const View& in, const View& out) {
  if (in.channels == out.channels) {
    for (int y = 0; y < in.height; ++y) std::memcpy(out.row(y), in.row(y), in.row_bytes());
    return;
  }
  int code = in.channels == 3 ? cv::COLOR_RGB2RGBA : cv::COLOR_RGBA2RGB;
  if (in.channels == 1) code = out.channels == 3 ? cv::COLOR_GRAY2RGB : cv::COLOR_GRAY2RGBA;
  if (out.channels == 1) code = in.channels == 3 ? cv::COLOR_RGB2GRAY : cv::COLOR_RGBA2GRAY;
  CHECK_CV_NO_ASSERT(cv::cvtColor(as_mat(in), as_mat(out), code));
}

}  // namespace safeio
