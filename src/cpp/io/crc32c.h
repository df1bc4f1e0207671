#pragma once

#include "base/bytes.h"

namespace safeio {

/// Castagnoli's CRC, by the processor's own instruction where it has one.
uint32_t crc32c(Bytes bytes);

}  // namespace safeio
