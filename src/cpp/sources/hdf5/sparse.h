// MATLAB's sparse matrices: a group of compressed columns. They read as dense ones are stored.
#pragma once

#include <memory>

#include "sources/hdf5/dataset.h"

namespace safeio::hdf5 {

/// Sets the type and the shape of `matrix`.
void describe_sparse(Access& access, const Object& group, Dataset& matrix);

/// Reads all the elements that are not zero into memory.
std::shared_ptr<const Assembly> load_sparse(Tree& tree, const Dataset& matrix);

}  // namespace safeio::hdf5
