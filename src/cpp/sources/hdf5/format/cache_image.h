#pragma once

#include "sources/hdf5/format/access.h"

namespace safeio::hdf5 {

/// A writer may leave its latest structures in an image of its cache, and not where they belong.
/// `message` says where that image is.
Moves read_cache_image(Access& access, const Volume& volume, Bytes message);

}  // namespace safeio::hdf5
