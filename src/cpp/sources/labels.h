#pragma once

#include <optional>

#include "sources/source.h"

namespace safeio {

/// What the user asked of a source's `label` field.
struct LabelOptions {
  std::optional<DType> dtype;    ///< int32, int64, float32 or float64.
  std::optional<int64_t> width;  ///< Labels a sample, or Field::kVarying.
};

/// The `label` field for samples that were seen to have from `fewest` to `most` labels. By
/// default a single label is an int64 scalar, and several are float32.
Field label_field(const LabelOptions& options, size_t fewest, size_t most);

/// Converts one sample's labels into `value`, through `scratch` if the field varies. A wrong
/// count, or a fraction for an integer type, is a SchemaError.
void store_labels(std::span<const double> labels, const Field& field, Value& value,
                  Scratch& scratch);

}  // namespace safeio
