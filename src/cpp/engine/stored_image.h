#pragma once

#include "engine/input.h"
#include "engine/recipe.h"
#include "image/decoder.h"

namespace safeio {

/// One thread's access to the pixels of an image or a mask, encoded or an array.
class StoredImage {
 public:
  StoredImage(const Input& input, const Recipe& recipe, const Limits& limits)
      : input_(input), recipe_(recipe), decoder_(limits) {
    decoder_.fill_truncated(recipe.fill_truncated && input.role == Role::Image);
  }

  /// Reads the header. `stored` must stay valid for `pixels`, with a Scratch's slack if it is an
  /// array.
  void open(const Value& stored);

  /// Makes it lie on `image`. One that fits only the stored pixels of an image that EXIF turns is
  /// turned with them. An image may also be a whole number of times as large, which it returns. Any
  /// other size is a SchemaError.
  int align_with(const StoredImage& image);

  /// Likewise for boxes or keypoints, whose annotations state the image's size.
  void align(Points& points, const Frame& frame) const;

  [[nodiscard]] const Input& input() const { return input_; }
  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] int channels() const { return input_.type.channels; }
  [[nodiscard]] int bits() const { return header_->bits; }  ///< Of an encoded one.

  /// Whether `pixels` would take a `reduction`, and how far that moves the image.
  [[nodiscard]] bool can_reduce() const;
  [[nodiscard]] Size reduced_offset(int reduction) const;

  /// The pixels of `rect`, valid until the next call.
  View pixels(int64_t position, Rect rect, int reduction, std::vector<Notice>& notices);

 private:
  void check_type() const;
  View decoded(int64_t position, Rect rect, int reduction);
  View labels(Rect rect);
  View array(Rect rect);

  const Input& input_;
  const Recipe& recipe_;
  Decoder decoder_;
  const ImageHeader* header_ = nullptr;
  Value value_;
  Bytes stored_;
  Size size_;
  Orientation turn_;  ///< Another field's, beyond its own.
  Workspace workspace_;
  Scratch turned_, region_;
};

}  // namespace safeio
