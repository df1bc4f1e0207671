#pragma once

#include <string>

#include "base/limits.h"
#include "errors/error.h"
#include "image/view.h"

namespace safeio {

/// What an image's header says, before any pixel is decoded.
struct ImageHeader {
  std::string_view format;  ///< Its usual name, such as "JPEG".
  Size size;                ///< As stored, before orientation.
  int channels = 3;         ///< 1, 3 or 4: what its 8-bit picture has, when nothing is dropped.
  int bits = 8;             ///< For each channel.
  int orientation = 1;      ///< EXIF's, from 1 to 8.
  bool indexed = false;     ///< Whether its pixels are indexes into a palette.

  DType dtype = kUInt8;  ///< Of its samples. Those of fewer than 8 bits are stretched to uint8.
  int bands = channels;  ///< A palette, CMYK and YCbCr count as RGB. Grey with alpha has 2.
  uint32_t white = 255;  ///< Full brightness, for uint8 and uint16: 4,095 in an image of 12 bits.
  /// Whether it has an 8-bit picture. Float, signed and 32-bit samples have none, and nor have
  /// bands that are not colours.
  bool picture = true;

  /// Sets `bits`, `dtype` and `white` for unsigned samples of up to 16 bits.
  ImageHeader& with_bits(int count) {
    bits = std::max(count, 8);
    dtype = bits > 8 ? kUInt16 : kUInt8;
    white = (1U << std::min(bits, 16)) - 1;
    return *this;
  }
};

enum class Want {
  Picture,  ///< 8 bits will be kept, in `channels`. A codec may still give the samples.
  Samples,  ///< The header's `bands` and `dtype`.
  Labels    ///< One band of stored numbers, never stretched: a palette's indexes.
};

/// One call of a codec.
struct Decoding {
  Bytes file;
  const ImageHeader& header;
  const Limits& limits;
  Want want;
  int channels;
  bool fill;                     ///< Whether a cut-off file gives what it has.
  Scratch &pixels, &spare;       ///< For the result, and for the way to it.
  std::vector<Notice>& notices;  ///< What the user should know of this image.

  /// Room for the whole image's samples.
  [[nodiscard]] View samples() const {
    return make_image(pixels, header.size, header.bands, header.dtype);
  }
  void note_filled() const;
};

/// A format other than JPEG. `decode` gives the whole image as stored, and throws a DecodeError for
/// damage.
struct Codec {
  bool (*recognises)(std::string_view file);
  ImageHeader (*read_header)(Bytes file, const Limits& limits);
  View (*decode)(const Decoding& job);
};

extern const Codec kPng, kTiff, kBmp, kWebp, kPnm, kGif, kAvif, kJpeg2000;

inline Error decode_error(std::string cause) { return {ErrorKind::Decode, std::move(cause)}; }

/// The size that a header claims, or a DecodeError or LimitError if it is empty or too large.
Size claimed_size(std::string_view format, int64_t width, int64_t height, const Limits& limits);

/// Throws a DecodeError if a large image has fewer `bytes` than the `least` to which its format can
/// compress it. A false claim within the limits then takes no memory either.
void require_room(std::string_view format, Size size, uint64_t bytes, uint64_t least);

/// A tag with one number, from the first page of a TIFF or of EXIF data, without libtiff.
std::optional<uint32_t> first_page_tag(Bytes tiff, uint32_t name);

/// The orientation in EXIF data, with or without its "Exif" prefix; 1 if there is none.
int exif_orientation(Bytes exif);

/// Throws a LimitError if the samples would take more memory than the largest 16-bit RGBA image.
void limit_samples(const ImageHeader& header, const Limits& limits);

/// Throws a DecodeError if the file has fewer than `count` bytes.
void require_bytes(Bytes file, uint64_t count, std::string_view format);

/// cv::imdecode, to 8 bits, for a format that our own look at the header has passed.
View decode_with_opencv(const Decoding& job);

/// Copies grey, RGB or RGBA pixels into an image of the same size and any of those kinds.
void convert_channels(const View& in, const View& out);

}  // namespace safeio
