#include "image/codecs/jpeg2000_header.h"

#include "image/codecs/samples.h"

namespace safeio {
namespace {

Error damaged() { return decode_error("the JPEG 2000's header is damaged or cut short"); }

/// The contents of the first box of that name, or nothing.
Bytes find_box(Bytes boxes, std::string_view name) {
  while (boxes.size() >= 8) {
    uint64_t length = load_be32(boxes.data());
    const size_t head = length == 1 ? 16 : 8;
    if (boxes.size() < head) break;
    if (length == 1) length = __builtin_bswap64(load<uint64_t>(&boxes[8]));
    if (length == 0 || length > boxes.size()) length = boxes.size();
    if (length < head) break;
    if (as_text(boxes.subspan(4, 4)) == name) return boxes.subspan(head, length - head);
    boxes = boxes.subspan(length);
  }
  return {};
}

/// Takes the type of the samples from `count` bytes that lie `step` apart, each a sign and a depth.
void read_depths(const uint8_t* depths, size_t count, size_t step, ImageHeader& image) {
  int bits = 0;
  bool has_sign = false, mixed = false;
  for (size_t i = 0; i < count; ++i) {
    bits = std::max(bits, (depths[i * step] & 0x7F) + 1);
    has_sign |= depths[i * step] >= 0x80;
    mixed |= (depths[i * step] ^ depths[0]) >= 0x80;
  }
  if (mixed || bits > 31) {
    throw decode_error("the JPEG 2000 has samples of over 31 bits, or signed and unsigned ones");
  }
  image.with_bits(bits);
  if (bits > 16) image.dtype.size = 4;
  if (has_sign) image.dtype.kind = 'i';
  image.picture = !has_sign && bits <= 16;
}

void limit_tiles(Bytes stream, uint64_t components, const Limits& limits) {
  const auto along = [&](size_t axis) -> uint64_t {
    const uint64_t end = load_be32(&stream[8 + axis]), side = load_be32(&stream[24 + axis]),
                   start = load_be32(&stream[32 + axis]);
    if (side == 0 || start >= end) throw damaged();
    return (end - start + side - 1) / side;
  };
  constexpr uint64_t kSmallestTile = 14, kStateBytes = 1100;
  const uint64_t tiles = along(0) * along(4);
  if (tiles > stream.size() / kSmallestTile) throw damaged();
  if (tiles * components > limits.chunk_bytes / kStateBytes) {
    throw_past_limit(cat("the JPEG 2000's ", with_commas(tiles), " tiles would take ",
                         with_commas(tiles * components * kStateBytes), " bytes to describe"),
                     "chunk_bytes", limits.chunk_bytes);
  }
}

}  // namespace

Jpeg2000Header read_jpeg2000_header(Bytes file, const Limits& limits) {
  using enum Jpeg2000Header::Colours;
  Jpeg2000Header header{.image = {.format = "JPEG 2000"}, .boxed = file[0] != 0xFF};
  ImageHeader& image = header.image;
  const Bytes stream = header.boxed ? find_box(file, "jp2c") : file;
  constexpr size_t kComponents = 42;  // Where their depths and steps start, three bytes for each.
  if (stream.size() < kComponents || !as_text(stream).starts_with("\xFF\x4F\xFF\x51"))
    throw damaged();
  const size_t count = load_be16(&stream[kComponents - 2]);
  if (count == 0 || stream.size() < kComponents + 3 * count) throw damaged();
  const auto side = [&](size_t at) {
    return int64_t{load_be32(&stream[at])} - load_be32(&stream[at + 8]);
  };
  image.size = claimed_size(image.format, side(8), side(12), limits);
  limit_tiles(stream, count, limits);
  header.components = static_cast<int>(count);
  read_depths(&stream[kComponents], count, 3, image);

  const Bytes described = header.boxed ? find_box(file, "jp2h") : Bytes{};
  if (const Bytes palette = find_box(described, "pclr"); palette.size() > 3) {
    header.components = palette[2];
    if (header.components == 0 || palette.size() < size_t{3} + palette[2]) throw damaged();
    image.indexed = count == 1 && image.dtype == kUInt8;
    read_depths(&palette[3], palette[2], 1, image);
  }
  constexpr uint32_t kCmyk = 12, kYcc = 18;
  const Bytes colour = find_box(described, "colr");
  const uint32_t space = colour.size() >= 7 && colour[0] == 1 ? load_be32(&colour[3]) : 0;
  // A bare codestream names no colours, but only chroma is ever subsampled.
  const bool subsampled =
      count >= 3 && load_be16(&stream[kComponents + 1]) != load_be16(&stream[kComponents + 4]);
  if (header.components > 4) image.picture = false;
  if (image.picture && header.components >= 3 && (space == kYcc || (space == 0 && subsampled)))
    header.colours = Ycc;
  if (image.picture && header.components == 4 && space == kCmyk) header.colours = Cmyk;
  constexpr uint32_t kRgb = 16, kGrey = 17;
  if (space != 0 && space != kRgb && space != kGrey && header.colours == AsStored)
    image.picture = false;
  image.bands = header.colours == Cmyk ? 3 : header.components;
  image.channels = picture_channels(image.bands);
  limit_samples(image, limits);
  return header;
}

}  // namespace safeio
