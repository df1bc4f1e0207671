// Filters that are found at run time: Szip, bzip2, and the plugins of the HDF5 library, which never
// sees a file.
#pragma once

#include <string>

#include "sources/hdf5/format/messages.h"

namespace safeio::hdf5 {

/// Adds a folder to those that are searched for filter plugins.
void add_plugin_folder(const std::string& folder);

/// Throws an error that names the filter, unless it is there.
void require_foreign_filter(const Filter& filter);

/// For a filter that is there. Returns how many bytes of `out` it filled, or throws a Format error.
size_t undo_foreign(const Filter& filter, Bytes in, std::span<uint8_t> out);

}  // namespace safeio::hdf5
