#pragma once

// A JPEG has no checksum. One that lost bytes mostly runs out of data, but the nonsense at the gap
// may also count as extra blocks, so that data is left over. Sound files have spare bytes too.

#include <algorithm>

#include "image/codecs/codec.h"

namespace safeio::jpeg {

/// Up to this many spare bytes of any kind come from encoders that write whole words.
inline constexpr size_t kFewBytes = 8;

/// Whether spare bytes are padding, which is of one value but for a word at its start.
inline bool is_padding(Bytes spare) {
  const Bytes tail = spare.subspan(std::min(spare.size() / 2, kFewBytes));
  return std::ranges::all_of(tail, [&](uint8_t byte) { return byte == tail.back(); });
}

inline Error leftover_error(size_t bytes) {
  return decode_error(cat("the JPEG has lost bytes or is damaged: its blocks end ",
                          with_commas(bytes), " bytes before its data does"));
}

inline Notice leftover_notice(size_t bytes) {
  return {"leftover", cat("a JPEG has ", with_commas(bytes), " bytes left over after its blocks, ",
                          "so part of it may be damaged")};
}

}  // namespace safeio::jpeg
