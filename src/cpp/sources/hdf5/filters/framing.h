#pragma once

#include <optional>

#include "sources/hdf5/format/messages.h"

namespace safeio::hdf5 {

/// Takes a block that starts with its size off `rest`.
std::optional<Bytes> next_block(Bytes& rest);

/// Whether the sizes that a chunk of Bitshuffle states fit the chunk, and give at most `most`
/// bytes. Its plugin takes them on trust. True for a filter that is not known.
bool is_well_framed(const Filter& filter, Bytes chunk, uint64_t most);

}  // namespace safeio::hdf5
