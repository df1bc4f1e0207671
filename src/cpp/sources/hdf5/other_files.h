// Where the files are that an HDF5 file names. They are sought as the HDF5 library seeks them.
#pragma once

#include <string>

namespace safeio::hdf5 {

/// The file of an external link or of a virtual dataset's source. `variable` names the environment
/// variable that may list folders. If it is nowhere, this is where it should be.
std::string find_beside(const std::string& name, const std::string& holder, const char* variable);

/// The folder that the names of external storage start from, given the first of them.
std::string external_folder(const std::string& name, const std::string& holder);

}  // namespace safeio::hdf5
