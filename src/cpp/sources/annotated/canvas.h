#pragma once

#include <vector>

#include "base/limits.h"
#include "image/view.h"
#include "sources/annotated/annotations.h"

namespace safeio::annotated {

/// Paints objects' masks with the pixels that pycocotools gives them. For one thread.
class Canvas {
 public:
  explicit Canvas(const Limits& limits) : most_bytes_(limits.record_bytes) {}

  /// Starts a mask of 8 or, if `wide`, of 16 bits.
  void clear(Size size, bool wide, uint16_t background);

  /// Run lengths must have the canvas's size.
  void paint(const Annotations& data, const Annotations::Object& object, uint16_t value);

  /// The mask as a PGM file, valid until the next call.
  Bytes finish();

  /// The PGM file of a mask in which each number is replaced by its entry in `table`, if it has
  /// one.
  Bytes renumbered(const View& mask, std::span<const uint16_t> table, bool wide);

 private:
  struct Point {
    int64_t x, y;
  };

  void paint_polygon(std::span<const int32_t> corners, bool fractions, uint16_t value);
  void cross_columns(Point from, Point to);
  void fill(size_t start, size_t count, uint16_t value);
  uint8_t* start_file(Size size, bool wide);

  uint64_t most_bytes_;
  Size size_;
  View columns_;                   // Transposed, since runs go down the columns.
  std::vector<size_t> crossings_;  // Places in `columns_` where a polygon starts or ends.
  Scratch painted_, turned_, stored_;
  Bytes file_;
};

}  // namespace safeio::annotated
