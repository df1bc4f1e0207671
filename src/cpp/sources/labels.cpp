#include "sources/labels.h"

#include <cmath>
#include <limits>

namespace safeio {
namespace {

template <class T>
void convert(std::span<const double> labels, uint8_t* into) {
  for (const double label : labels) {
    if constexpr (std::is_integral_v<T>) {
      const double bound = -static_cast<double>(std::numeric_limits<T>::min());
      if (label != std::trunc(label) || std::abs(label) >= bound) {
        throw Error(ErrorKind::Schema,
                    cat("the label ", label, " is not a whole number that fits int", 8 * sizeof(T)),
                    "pass label_dtype=\"float32\" to the source if the labels are not classes");
      }
    }
    const T converted = static_cast<T>(label);
    std::memcpy(into, &converted, sizeof converted);
    into += sizeof converted;
  }
}

}  // namespace

Field label_field(const LabelOptions& options, size_t fewest, size_t most) {
  const int64_t width =
      options.width.value_or(fewest == most ? static_cast<int64_t>(most) : Field::kVarying);
  if (width == 1) return {"label", options.dtype.value_or(kInt64), {}};
  return {"label", options.dtype.value_or(kFloat32), {width}};
}

void store_labels(std::span<const double> labels, const Field& field, Value& value,
                  Scratch& scratch) {
  const size_t bytes = labels.size() * field.dtype.size;
  uint8_t* into = value.into;
  if (field.varies()) {
    into = scratch.reserve(bytes);
    value.bytes = {into, bytes};
  } else if (bytes != field.unit_bytes()) {
    throw Error(ErrorKind::Schema,
                cat("the record has ", labels.size(), labels.size() == 1 ? " label" : " labels",
                    ", but label_width is ", field.unit_bytes() / field.dtype.size),
                "set label_width to match; RecordSource also takes label_width=\"varying\"");
  }
  if (field.dtype == kInt64) return convert<int64_t>(labels, into);
  if (field.dtype == kInt32) return convert<int32_t>(labels, into);
  if (field.dtype == kFloat64) return convert<double>(labels, into);
  convert<float>(labels, into);
}

}  // namespace safeio
