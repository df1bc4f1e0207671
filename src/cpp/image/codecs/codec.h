#pragma once

#include <string>

#include "base/limits.h"
#include "errors/error.h"
#include "image/view.h"

namespace safeio {

/// What an image's header says, before any pixel is decoded.
struct ImageHeader {
  std::string_view format;  ///< "JPEG", "PNG", "TIFF", "BMP", "WebP" or "PNM".
  Size size;                ///< As stored, before orientation.
  int channels = 3;         ///< 1, 3 or 4: what is kept when it is decoded unchanged.
  int bits = 8;             ///< For each channel.
  int orientation = 1;      ///< EXIF's, from 1 to 8.
  bool indexed = false;     ///< Whether it is a PNG whose pixels are indexes into a palette.
};

inline Error decode_error(std::string cause) { return {ErrorKind::Decode, std::move(cause)}; }

/// The size that a header claims, or a DecodeError or LimitError if it is empty or too large.
Size claimed_size(std::string_view format, int64_t width, int64_t height, const Limits& limits);

/// Throws a DecodeError if a large image has fewer `bytes` than the `least` to which its format can
/// compress it. A false claim within the limits then takes no memory either.
void require_room(std::string_view format, Size size, uint64_t bytes, uint64_t least);

/// No deflated data inflates to more than this many times its size.
inline constexpr uint64_t kBestDeflateRatio = 1032;

/// The orientation in EXIF data, with or without its "Exif" prefix; 1 if there is none.
int exif_orientation(Bytes exif);

// Each format has a function that reads its header, and one that decodes the whole image into
// `out`, which has the header's size and 1, 3 or 4 channels. Damage is a DecodeError.

ImageHeader read_png_header(Bytes file, const Limits& limits);
void decode_png(Bytes file, const View& out);
/// The stored numbers of a grey or indexed PNG, unscaled, as uint8 or, for 16 bits, as uint16.
void decode_png_labels(Bytes file, const View& out);

ImageHeader read_tiff_header(Bytes file, const Limits& limits);
void decode_tiff(Bytes file, const Limits& limits, const View& out, Scratch& scratch);

ImageHeader read_bmp_header(Bytes file, const Limits& limits);
ImageHeader read_webp_header(Bytes file, const Limits& limits);
ImageHeader read_pnm_header(Bytes file, const Limits& limits);
void decode_with_opencv(Bytes file, const ImageHeader& header, const View& out);

/// Copies grey, RGB or RGBA pixels into an image of the same size and any of those kinds.
void convert_channels(const View& in, const View& out);

}  // namespace safeio
