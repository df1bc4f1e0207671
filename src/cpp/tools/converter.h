#pragma once

#include <string>
#include <vector>

#include "image/decoder.h"
#include "image/resize.h"

namespace safeio {

/// How an image is encoded afresh. The arithmetic is that of MXNet's im2rec.
struct Conversion {
  int shorter_side = 0;      ///< 0 keeps the size.
  bool center_crop = false;  ///< Whether the largest central square is cut out first.
  bool antialias = true;     ///< Whether shrinking averages areas, or is bilinear like enlarging.
  int channels = 0;          ///< 0 keeps those that the image has.
  bool exif = true;
  bool png = false;  ///< Else JPEG.
  int quality = 95;  ///< For a PNG, its compression.
};

/// Decodes, resizes and encodes images for one thread.
class Converter {
 public:
  Converter(const Conversion& conversion, const Limits& limits)
      : conversion_(conversion), limits_(limits), decoder_(limits) {}

  std::vector<uint8_t> convert(Bytes file, std::vector<Notice>& notices);

 private:
  void plan_geometry();
  std::vector<uint8_t> encode(const View& image);

  Conversion conversion_;
  Limits limits_;
  Decoder decoder_;
  Plan plan_;
  Workspace workspace_;
};

}  // namespace safeio
