#pragma once

#include <string>
#include <utility>
#include <vector>

namespace safeio {

/// The name and version of each native library: as loaded where it can say, or else as built.
std::vector<std::pair<std::string, std::string>> library_versions();

}  // namespace safeio
