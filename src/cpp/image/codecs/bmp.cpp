// We read the header, so that limits apply first, and OpenCV decodes.

#include "image/codecs/codec.h"

namespace safeio {
namespace {

bool is_bmp(std::string_view file) {
  return file.size() >= 18 && file.starts_with("BM") && static_cast<uint8_t>(file[14]) <= 124 &&
         file.substr(15, 3) == std::string_view("\0\0\0", 3);
}

ImageHeader bmp_header(Bytes file, const Limits& limits) {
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
  return {.format = "BMP", .size = size, .channels = alpha ? 4 : 3, .indexed = depth <= 8};
}

View decode_bmp(const Decoding& job) {
  if (job.want != Want::Labels) return decode_with_opencv(job);
  // With a palette whose greys are their own indexes, the picture is the indexes.
  const Bytes file = job.file;
  const size_t header_bytes = load<uint32_t>(&file[14]), entry = header_bytes == 12 ? 3 : 4;
  const size_t palette = 14 + header_bytes, end = load<uint32_t>(&file[10]);
  uint8_t* copy = job.spare.reserve(file.size());
  std::ranges::copy(file, copy);
  for (size_t i = 0; i < 256 && palette + (i + 1) * entry <= end; ++i) {
    std::fill_n(copy + palette + i * entry, 3, static_cast<uint8_t>(i));
  }
  Decoding grey = job;
  grey.file = {copy, file.size()};
  return decode_with_opencv(grey);
}

}  // namespace

const Codec kBmp{is_bmp, bmp_header, decode_bmp};

}  // namespace safeio
