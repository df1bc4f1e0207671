// The two kinds of array that index chunks.
#pragma once

#include "sources/hdf5/format/access.h"

namespace safeio::hdf5 {

// Each gives the entry at `number` of the array at `address`, or no bytes if that was never set.

Buffer in_fixed_array(Access& access, const Volume& volume, uint64_t address, uint64_t number);
Buffer in_extensible_array(Access& access, const Volume& volume, uint64_t address, uint64_t number);

}  // namespace safeio::hdf5
