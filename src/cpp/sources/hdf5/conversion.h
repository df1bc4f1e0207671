// From the type of a virtual dataset's source to that of the dataset.
#pragma once

#include "sources/hdf5/format/datatype.h"

namespace safeio::hdf5 {

bool converts(const Datatype& from, const Datatype& to);

/// For types that do convert. Members are matched by their names.
void convert_elements(const Datatype& from, const uint8_t* stored, uint64_t count,
                      const Datatype& to, uint8_t* into);

}  // namespace safeio::hdf5
