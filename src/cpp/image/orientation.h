#pragma once

#include "image/points.h"
#include "image/view.h"

namespace safeio {

/// Swaps rows and columns, of any kind of pixels.
void transpose(const View& in, const View& out);

/// One of EXIF's eight orientations, as the way from stored pixels to upright ones.
class Orientation {
 public:
  explicit Orientation(int exif = 1)
      : transposed_(exif >= 5),
        flipped_across_(exif == 2 || exif == 3 || exif == 7 || exif == 8),
        flipped_down_(exif == 3 || exif == 4 || exif == 6 || exif == 7) {}

  [[nodiscard]] bool upright() const { return !transposed_ && !flipped_across_ && !flipped_down_; }

  [[nodiscard]] Size upright_size(Size stored) const {
    return transposed_ ? Size{stored.height, stored.width} : stored;
  }

  /// Where a rectangle of the upright image is stored.
  [[nodiscard]] Rect stored_rect(Rect rect, Size stored) const;

  /// How far the upright image lies from the corner of its copy that was shrunk by `reduction`
  /// while it was stored: a flip brings the part-filled last pixels to the front.
  [[nodiscard]] Size reduced_offset(Size stored, int reduction) const {
    const auto spare = [=](int side) { return (reduction - side % reduction) % reduction; };
    return upright_size(
        {flipped_across_ ? spare(stored.width) : 0, flipped_down_ ? spare(stored.height) : 0});
  }

  /// Takes points on the stored pixels to the upright ones.
  void apply(Points& points, Size stored) const;

  /// Turns the pixels of a `stored_rect` upright.
  View apply(const View& stored, Scratch& scratch) const;

 private:
  bool transposed_, flipped_across_, flipped_down_;  // The flips are of the stored axes.
};

}  // namespace safeio
