#pragma once

#include <string>

#include "sources/hdf5/format/access.h"

namespace safeio::hdf5 {

bool has_signature(const File& file);

/// If it is no HDF5 file, or is cut short, or is being written, the error says so.
Volume open_volume(Access& access, const std::string& path);

}  // namespace safeio::hdf5
