#include "sources/hdf5/filters/lzf.h"

namespace safeio::hdf5 {

// An item starts with a byte LLLDDDDD. With L = 0, D + 1 literal bytes follow. Otherwise it repeats
// L + 2 earlier bytes; with L = 7 the next byte adds to L. A last byte extends D, the distance - 1.
std::optional<size_t> lzf_decompress(Bytes in, std::span<uint8_t> out) {
  constexpr size_t kLongestLiteral = 32, kWord = 8;
  size_t read = 0, written = 0;
  while (read < in.size()) {
    const size_t head = in[read++], left = in.size() - read, room = out.size() - written;
    uint8_t* to = out.data() + written;
    size_t length = head >> 5;
    if (length == 0) {
      length = head + 1;
      if (left >= kLongestLiteral && room >= kLongestLiteral) {
        std::memcpy(to, &in[read], kLongestLiteral);  // A fixed size is much faster.
      } else if (length <= left && length <= room) {
        std::memcpy(to, &in[read], length);
      } else {
        return std::nullopt;
      }
      read += length;
    } else {
      if (left < (length == 7 ? 2 : 1)) return std::nullopt;
      length += 2 + (length == 7 ? in[read++] : 0);
      const size_t distance = ((head & 31) << 8 | in[read++]) + 1;
      if (distance > written || length > room) return std::nullopt;
      const uint8_t* from = to - distance;
      if (distance >= kWord && length + kWord <= room) {
        for (size_t i = 0; i < length; i += kWord) std::memcpy(to + i, from + i, kWord);
      } else {
        for (size_t i = 0; i < length; ++i) to[i] = from[i];
      }
    }
    written += length;
  }
  return written;
}

}  // namespace safeio::hdf5
