#pragma once

#include <vector>

#include "image/view.h"
#include "sources/annotated/annotations.h"

namespace safeio::annotated {

/// What a source makes of annotations.
struct Selection {
  enum class Masks { None, Classes, Instances };
  static constexpr int64_t kUnknown = -1, kDropped = -2;

  /// For each category: its name, and its label or one of the two above.
  std::vector<std::string> names;
  std::vector<int64_t> labels;

  Masks masks = Masks::None;
  bool masks_optional = false;  ///< Whether what has no mask is background, and no error.
  uint16_t background = 0;
  std::vector<uint16_t> mask_table;  ///< What the numbers in files of masks become, if they change.
  bool keypoints = false;
  std::string flag;  ///< The name of the field of flags, if there is to be one.
  bool drop_flagged = false;

  [[nodiscard]] int64_t label_of(const Annotations::Object& object) const {
    if (object.flag && drop_flagged) return kDropped;
    return object.category < std::ssize(labels) ? labels[object.category] : kUnknown;
  }
};

/// Empty if the annotations state none.
inline Size stated_size(const Annotations::Image& image) {
  const Size size{static_cast<int>(image.width), static_cast<int>(image.height)};
  return size.area() > 0 ? size : Size{};
}

/// Something that is wrong with an object, though it could be read.
struct Finding {
  enum class Kind { UnknownClass, Reversed, NoMask, MaskSize, Outside, Empty };

  Kind kind;
  const Annotations::Object* object;

  /// Whether the sample loads all the same.
  [[nodiscard]] bool mild() const { return kind == Kind::Outside || kind == Kind::Empty; }
};

/// Judges objects, and words what it finds.
class Review {
 public:
  Review(const Annotations& data, const Selection& selection)
      : data_(data), selection_(selection) {}

  /// `size` is the image's, or empty if that is not known. Fractions need none.
  [[nodiscard]] std::vector<Finding> findings(int64_t position, Size size) const;
  [[nodiscard]] Error error(int64_t position, Size size, const Finding& finding) const;
  [[nodiscard]] Error error(int64_t position, const Annotations::Damage& damage) const;

  /// The warning about the first of `count` mild findings of a kind.
  [[nodiscard]] Notice notice(int64_t position, Size size, const Finding& first,
                              size_t count) const;

  /// A box within its image.
  [[nodiscard]] std::array<float, 4> clamped(std::array<float, 4> box, Size size) const;

 private:
  const Annotations& data_;
  const Selection& selection_;
};

}  // namespace safeio::annotated
