#pragma once

#include "sources/hdf5/format/messages.h"

namespace safeio::hdf5 {

/// Whether the sizes that a chunk states fit the chunk, and give at most `most` bytes. The common
/// plugins take them on trust. True for any other filter.
bool is_well_framed(const Filter& filter, Bytes chunk, uint64_t most);

}  // namespace safeio::hdf5
