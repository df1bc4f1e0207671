#pragma once

#include "image/jpeg/blocks.h"
#include "image/jpeg/huffman_table.h"
#include "image/jpeg/scan_data.h"

namespace safeio::jpeg {

/// All that Huffman decoding needs to start at an MCU.
struct [[gnu::packed]] EntryPoint {
  uint32_t bit = 0;
  int16_t dc[3] = {};  ///< Each component's last DC value.
};

/// One of the blocks that every MCU has.
struct BlockSlot {
  const HuffmanTable *dc = nullptr, *ac = nullptr;
  int component = 0;
  int across = 1, column = 0;  ///< The component's blocks across an MCU, and which of them this is.
  const Pairs* pairs = nullptr;  ///< Of `ac`, if it has them.
  int16_t* row = nullptr;        ///< The zeroed row of blocks that it goes to; null to drop it.
  size_t last_kept = 63;         ///< In zigzag order. Later coefficients may be dropped.
};

struct Scan {
  const ScanData* data = nullptr;
  std::array<BlockSlot, 6> blocks;
  int block_count = 0;
  int64_t restart_interval = 0;
};

enum class ScanStatus { Good, RanOut, Corrupt };

/// Where decoding stands: before the MCU of that number, and before any restart that is due there.
struct Cursor {
  EntryPoint point;
  int64_t mcu = 0;
};

/// Steps over `count` MCUs. It finds all the damage that decoding them would.
ScanStatus skip_mcus(const Scan& scan, Cursor& cursor, int count);

/// Decodes `count` MCUs into the slots' rows, from MCU column `first_column` of those rows on.
ScanStatus decode_mcus(const Scan& scan, Cursor& cursor, int count, int first_column);

}  // namespace safeio::jpeg
