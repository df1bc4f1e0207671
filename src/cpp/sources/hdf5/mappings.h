#pragma once

#include <memory>
#include <vector>

#include "sources/hdf5/dataset.h"
#include "sources/hdf5/format/selection.h"

namespace safeio::hdf5 {

/// Elements of a virtual dataset, and those of a source that supply them, one for one.
struct Mapping {
  Selection to, from;
  std::shared_ptr<const Dataset> source;
};

/// As `open_mappings`.
std::vector<Mapping> find_mappings(Tree& tree, Dataset& dataset, uint64_t depth);

}  // namespace safeio::hdf5
