#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "errors/error.h"

namespace safeio::annotated {

/// Images and the objects in them, in flat arrays that never change once they are read. So threads
/// and forked children share them.
struct Annotations {
  /// A stretch of one of the arrays.
  struct Part {
    size_t start = 0, size = 0;
  };

  /// How `shapes` holds an object's mask.
  enum class Shape : uint8_t {
    None,
    Polygons,  ///< For each, its count of numbers and then its corners, as `to_grid` gives them.
    Runs       ///< The height, the width, and then lengths down the columns, from a run of zeros.
  };

  struct Object {
    std::array<float, 4> box{};  ///< x1, y1, x2, y2, as the file has them.
    Part shape, keypoints;
    int64_t number = 0;    ///< Its id or its line, or its place in the file from 1.
    int32_t category = 0;  ///< Its class, as the reader numbers them.
    Shape form = Shape::None;
    bool flag = false;  ///< A crowd, or a difficult object.
    bool has_id = true;
  };

  struct Image {
    Part name;  ///< Absolute, or relative to a root.
    Part key;
    Part file;  ///< That of its annotations, unless that is `path`.
    Part mask;  ///< The file of its mask, if there is one.
    Part objects;
    int64_t width = 0, height = 0;  ///< As stated, or 0.
  };

  /// Something that could not be understood.
  struct Damage {
    std::string cause, hint;
    std::optional<int64_t> lineno;
    ErrorKind kind = ErrorKind::Format;
  };

  enum class Dialect { Coco, Yolo, Voc };

  /// Polygons lie on a grid with this many steps to a pixel or, in fractions, to the image.
  static constexpr double kPixelGrid = 5, kFractionGrid = 1 << 28;

  explicit Annotations(Dialect dialect) : dialect(dialect) {}

  [[nodiscard]] bool in_fractions() const { return dialect == Dialect::Yolo; }
  [[nodiscard]] int64_t size() const { return std::ssize(images); }

  Part keep(std::string_view words);
  [[nodiscard]] std::string_view text_of(Part part) const {
    return std::string_view(text).substr(part.start, part.size);
  }
  [[nodiscard]] std::span<const Object> objects_of(const Image& image) const {
    return std::span(objects).subspan(image.objects.start, image.objects.size);
  }
  [[nodiscard]] std::span<const int32_t> shape_of(const Object& object) const {
    return std::span(shapes).subspan(object.shape.start, object.shape.size);
  }

  /// Starts the next image.
  Image& add_image(std::string_view name, std::string_view key, std::string_view file = {});
  /// These two add to the last image.
  void add_object(const Object& object);
  void add_damage(Damage what);
  /// Adds x, y, x, y, ... to the shape of `object`, which must be the last to have one.
  void add_polygon(Object& object, std::span<const double> corners);

  /// The words for an object in a message, as in "annotation 17".
  [[nodiscard]] std::string name_of(const Object& object) const;
  /// The file that holds an image's annotations, with the image's position and key.
  [[nodiscard]] Location locate(int64_t position) const;
  [[nodiscard]] Key key_of(const Image& image) const;

  /// Of all that decides what a sample holds.
  [[nodiscard]] uint32_t checksum() const;

  Dialect dialect;
  std::string path;
  bool numeric_keys = false;
  size_t keypoint_count = 0;  ///< The most that an object has.

  std::vector<Image> images;
  std::vector<Object> objects;
  std::vector<int32_t> shapes;
  std::vector<float> keypoints;  ///< Triples of x, y and visibility.
  std::string text;

  std::multimap<int64_t, Damage> damage;  ///< By the image's position.
  std::vector<Damage> strays;             ///< Annotations of no image.
};

/// Grows `box` to hold the corners x, y, x, y, ...
void enclose(std::array<float, 4>& box, std::span<const double> corners);

/// A box that `enclose` can start from.
inline constexpr std::array kNoBox{3e38F, 3e38F, -3e38F, -3e38F};

/// No coordinate is farther from 0. It keeps a polygon's grid within 32 bits.
inline constexpr double kFarthest = 1e8;

}  // namespace safeio::annotated
