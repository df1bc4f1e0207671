#pragma once

#include <optional>
#include <span>

#include "base/bytes.h"

namespace safeio::hdf5 {

/// Decompresses LZF, and returns how many bytes that gave; or nothing, if `in` is damaged or would
/// not fit. It touches no memory outside the two spans.
std::optional<size_t> lzf_decompress(Bytes in, std::span<uint8_t> out);

}  // namespace safeio::hdf5
