#pragma once

#include <memory>

#include "base/sample_store.h"
#include "engine/recipe.h"
#include "image/points.h"
#include "sources/source.h"

namespace safeio {

/// A field that has a role: how it is stored, and what all workers remember of it.
struct Input {
  /// A field that cannot play the role is a SchemaError.
  Input(const Source& source, const Output& output, const Recipe& recipe);

  /// Reads a sample's boxes or keypoints. Bad ones are a SchemaError.
  void read_points(Bytes stored, Points& points) const;

  size_t field;
  Role role;
  std::string name;
  /// What the steps start from. The pipeline learns an encoded mask's.
  PixelType type;

  bool encoded = false;  ///< Whether it holds image files. If not, the next three describe pixels.
  Size size;
  int channels = 1;
  bool planar = false;

  std::vector<int64_t> shape;  ///< Of the field.
  size_t first_axis = 0;       ///< Where in it the image's or the volume's sides start.
  int scale = 1;               ///< As a chain's. The pipeline learns it, and it is 0 until then.
  std::vector<int64_t> point_shape;  ///< Of one object's row.

  std::unique_ptr<SampleStore> seek_index, cache;  ///< For an encoded image.
};

/// The value that a list has most often. It must have some.
template <class T>
T commonest(const std::vector<T>& values) {
  return *std::ranges::max_element(
      values, {}, [&](const T& value) { return std::ranges::count(values, value); });
}

/// The type and channels that most of the first images in a field have. Without `keep_depth`, those
/// of their 8-bit decoding.
PixelType stored_pixel_type(const Source& source, size_t field, bool keep_depth);

PixelType stored_voxel_type(const Source& source, size_t field);

}  // namespace safeio
