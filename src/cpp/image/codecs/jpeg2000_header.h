#pragma once

#include "image/codecs/codec.h"

namespace safeio {

/// What a JP2 file or a bare JPEG 2000 codestream says of itself. OpenJPEG takes memory for all
/// that a header claims while it reads it, and tells of a palette only after decoding.
struct Jpeg2000Header {
  enum class Colours { AsStored, Ycc, Cmyk };

  ImageHeader image;
  bool boxed = false;  ///< Whether it is a JP2 file.
  Colours colours = Colours::AsStored;
  int components = 0;  ///< After any palette.
};

/// Throws a DecodeError or LimitError.
Jpeg2000Header read_jpeg2000_header(Bytes file, const Limits& limits);

}  // namespace safeio
