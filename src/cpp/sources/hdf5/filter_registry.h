#pragma once

#include <vector>

#include "sources/hdf5/filters.h"
#include "sources/hdf5/library.h"

// What the library knows of filters. Callers hold the Lock.
namespace safeio::hdf5 {

/// The filters in a dataset's creation properties, in the order in which the writer ran them.
std::vector<Filter> filters_of(hid_t creation);

/// Makes sure that H5Dread can undo `filters`, or throws an error that names the one it cannot.
void require_filters(const std::vector<Filter>& filters);

}  // namespace safeio::hdf5
