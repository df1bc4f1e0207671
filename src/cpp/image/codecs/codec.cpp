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

std::optional<uint32_t> first_page_tag(Bytes tiff, uint32_t name) {
  if (tiff.size() < 16 || tiff[0] != tiff[1] || (tiff[0] != 'I' && tiff[0] != 'M')) return {};
  const auto number = [&](size_t at, size_t bytes) {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes; ++i) {
      value = value << 8 | tiff[at + (tiff[0] == 'M' ? i : bytes - 1 - i)];
    }
    return value;
  };
  constexpr uint64_t kBigTiff = 43, kLong = 4;
  const size_t word = number(2, 2) == kBigTiff ? 8 : 4, count_bytes = word == 8 ? 8 : 2;
  const size_t entry_bytes = 4 + 2 * word, directory = number(word, word);
  if (directory > tiff.size() - count_bytes) return {};
  uint64_t count = number(directory, count_bytes);
  for (size_t entry = directory + count_bytes; count > 0 && entry + entry_bytes <= tiff.size();
       entry += entry_bytes, --count) {
    if (number(entry, 2) != name) continue;
    return static_cast<uint32_t>(number(entry + 4 + word, number(entry + 2, 2) == kLong ? 4 : 2));
  }
  return {};
}

int exif_orientation(Bytes exif) {
  if (exif.size() > 6 && as_text(exif).starts_with("Exif")) exif = exif.subspan(6);
  constexpr uint32_t kOrientationTag = 0x0112;
  const uint32_t value = first_page_tag(exif, kOrientationTag).value_or(1);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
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
