#pragma once

#include <memory>

#include "base/sample_store.h"
#include "image/points.h"
#include "sources/source.h"

namespace safeio {

/// A field that has a role: how it is stored, and what all workers remember of it.
struct Input {
  /// A field that cannot play the role is a SchemaError.
  Input(const Source& source, size_t field, Role role);

  /// Reads a sample's boxes or keypoints. Bad ones are a SchemaError.
  void read_points(Bytes stored, Points& points) const;

  size_t field;
  Role role;
  std::string name;
  /// Of the stored values. For an encoded mask, of the delivered ones, which the pipeline learns.
  DType dtype;

  bool encoded = false;  ///< Whether it holds image files. If not, the next three describe pixels.
  Size size;
  int channels = 1;
  bool planar = false;

  std::vector<int64_t> point_shape;  ///< Of a box, or of one object's keypoints.

  std::unique_ptr<SampleStore> seek_index, cache;  ///< For an encoded image.
};

}  // namespace safeio
