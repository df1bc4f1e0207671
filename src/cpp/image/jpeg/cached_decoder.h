#pragma once

#include "image/jpeg/packed_image.h"
#include "image/jpeg/seeking_decoder.h"

namespace safeio::jpeg {

/// Decodes a JPEG once, keeps its coefficients on disk, and from then on paints from those.
class CachedDecoder {
 public:
  /// What `scans` or libjpeg would give, notices and errors included. Nothing if the file has no
  /// entry and gets none, which leaves it to them.
  std::optional<View> decode(const Decoding& job, const Frame& frame, Rect rect,
                             Fingerprint& fingerprint, DiskCache& cache, SeekingDecoder& scans);

 private:
  struct Request;

  std::optional<View> paint(const Request& request, Rect rect, const PackedReader& read,
                            Scratch& pixels);
  std::optional<View> paint(const Request& request, Rect rect, Bytes packed, Scratch& pixels);
  View make_with_library(const Request& request, Rect rect);

  ImagePacker packer_;
  ImageUnpacker unpacker_;
  Painter painter_;
  Scratch pages_;
};

}  // namespace safeio::jpeg
