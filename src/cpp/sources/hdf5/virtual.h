#pragma once

#include <memory>

#include "sources/hdf5/dataset.h"

namespace safeio::hdf5 {

/// Opens the sources of a virtual dataset. Where HDF5 would give fill values for one that is out of
/// reach, this throws. It sets the dataset's `source_chunk` and `fan_out`, and an endless side.
std::shared_ptr<const Assembly> open_mappings(Tree& tree, Dataset& dataset, uint64_t depth);

}  // namespace safeio::hdf5
