#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sources/hdf5/format/access.h"
#include "sources/hdf5/format/box.h"
#include "sources/source.h"

namespace safeio::hdf5 {

/// What the sources of HDF5 files have in common.
class SourceBase : public Source {
 public:
  /// For each field that is text, the shape of a sample's strings. See `read_strings`.
  [[nodiscard]] const std::map<size_t, std::vector<int64_t>>& texts() const { return texts_; }

 protected:
  explicit SourceBase(const Limits& limits) : Source(limits), files_(limits) {}

  /// `shape` starts with `Field::kVarying` where that is so.
  void add_field(const std::string& name, DType dtype, std::vector<int64_t> shape, bool text);

  /// Marks the first field as image files if it holds such, given a way to read its bytes.
  void look_for_images(const std::function<Bytes(int64_t position)>& read);

  mutable Files files_;

 private:
  std::map<size_t, std::vector<int64_t>> texts_;
};

}  // namespace safeio::hdf5
