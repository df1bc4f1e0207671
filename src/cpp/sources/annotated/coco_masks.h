#pragma once

#include "sources/annotated/annotations.h"
#include "sources/annotated/json.h"

namespace safeio::annotated {

/// Reads the "segmentation" of COCO's annotations: polygons, or run lengths as a list or a string.
class SegmentationReader {
 public:
  explicit SegmentationReader(Annotations& into) : into_(into) {}

  /// Gives `object` its shape, if there is one, and grows `hull` around that. Returns what is
  /// wrong, as the rest of a sentence about the annotation, or nothing.
  std::string read(JsonValue& value, Annotations::Object& object, std::array<float, 4>& hull);

 private:
  std::string read_polygons(JsonValue& value, Annotations::Object& object,
                            std::array<float, 4>& hull);
  std::string read_runs(JsonValue& value, Annotations::Object& object, std::array<float, 4>& hull);

  Annotations& into_;
  std::vector<double> numbers_, loose_;
};

}  // namespace safeio::annotated
