#pragma once

#include <vector>

#include "base/bytes.h"

// A row of blocks in a form that takes little room, and expands with byte shuffles. Each level says
// which places of the next are not zero, and only those are stored:
//
//   4 x uint32   how many masks, values, escapes and wide values follow
//   int16        each block's DC
//   uint8        for each block, a bit for each of its lines (blocks.h) that has an AC value
//   uint8        for each such line, a mask of its AC values
//   4 bits       for each such value, itself from -8 to 7, or 0 for an escape. Of every 32, the
//   first
//                16 are in the low halves of 16 bytes. Ones fill the last 32.
//   int8         for each escape, its value
//   uint32, int16  for each value that is too wide even for that, its number and itself
//
// This is stored on disk, so a change to it, or to a block's lines, needs a new `kPackedVersion`.
namespace safeio::jpeg {

/// Appends a row of `count` blocks to `out`, and zeroes them.
void pack_blocks(int16_t* blocks, size_t count, std::vector<uint8_t>& out, Scratch& scratch);

/// Takes a packed row of `total` blocks off the front of `packed`, which needs a Scratch's slack,
/// and expands `count` of them, from `first` on. False if it is not well formed.
bool unpack_blocks(Bytes& packed, size_t total, size_t first, size_t count, int16_t* blocks,
                   Scratch& scratch);

}  // namespace safeio::jpeg
