#pragma once

#include <string>
#include <vector>

#include "sources/hdf5/format/object.h"

namespace safeio::hdf5 {

/// A name in a group.
struct Link {
  std::string name;
  uint64_t address = kNone;  ///< Of a hard link's object.
  std::string target;        ///< The path that a soft or an external link leads to.
  std::string file;          ///< Of an external link.
};

/// Sorted by name.
std::vector<Link> links_of(Access& access, const Object& group);

}  // namespace safeio::hdf5
