#pragma once

#include "storage/file.h"

namespace safeio {

/// As `File::read`, for a page that many threads may want, such as one of an index. Of a remote
/// file it is fetched once, and stays in memory like the pieces of a scan.
void read_page(const File& file, uint64_t offset, std::span<uint8_t> into);

}  // namespace safeio
