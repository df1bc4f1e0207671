// HDF5's two filters that drop unused bits. The library's own code for them trusts its input.
#pragma once

#include "sources/hdf5/format/messages.h"

namespace safeio::hdf5 {

// Each returns how many bytes of `out` it filled, or throws a Format error.

size_t undo_nbit(const Filter& filter, Bytes in, std::span<uint8_t> out);
size_t undo_scale_offset(const Filter& filter, Bytes in, std::span<uint8_t> out);

}  // namespace safeio::hdf5
