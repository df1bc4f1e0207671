#pragma once

#include "sources/hdf5/library.h"

namespace safeio::hdf5 {

/// Access properties under which the library reads a file, and all that it links to, through the
/// current `Session`. An open file then holds no descriptor, and survives a fork.
Id session_file_access();

}  // namespace safeio::hdf5
