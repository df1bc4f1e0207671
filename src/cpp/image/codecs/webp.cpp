// We read the header, so that limits apply first. OpenCV decodes a still image, and libwebp the
// first frame of an animation.

#include <webp/demux.h>

#include <memory>

#include "image/codecs/codec.h"

namespace safeio {
namespace {

bool is_webp(std::string_view file) {
  return file.size() >= 12 && file.starts_with("RIFF") && file.substr(8, 4) == "WEBP";
}

ImageHeader webp_header(Bytes file, const Limits& limits) {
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

View decode_webp(const Decoding& job) {
  const bool animated = as_text(job.file.subspan(12, 4)) == "VP8X" && (job.file[20] & 0x02) != 0;
  if (!animated) return decode_with_opencv(job);
  const WebPData data{job.file.data(), job.file.size()};
  // The default options are RGBA, and no threads.
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  uint8_t* canvas = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &canvas, &time) == 0) {
    throw decode_error("the WebP is damaged or cut short");
  }
  const View out = job.samples();
  convert_channels(dense_view(canvas, out.size(), 4), out);
  return out;
}

}  // namespace

const Codec kWebp{is_webp, webp_header, decode_webp};

}  // namespace safeio
