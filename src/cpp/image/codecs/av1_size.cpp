#include "image/codecs/av1_size.h"

#include <algorithm>

namespace safeio {
namespace {

/// Zeros follow the end.
struct Bits {
  uint64_t take(uint64_t count) {
    uint64_t value = 0;
    for (; count > 0; --count, ++at) {
      value = value << 1 | (at / 8 < bytes.size() ? bytes[at / 8] >> (7 - at % 8) & 1 : 0);
    }
    return value;
  }
  bool flag() { return take(1) != 0; }

  Bytes bytes;
  size_t at = 0;
};

/// What a sequence header has before its sizes, unless it is that of a still picture.
void skip_operating_points(Bits& bits) {
  uint64_t delay_bits = 0;
  if (bits.flag()) {  // Timing.
    bits.take(64);
    if (bits.flag()) {
      uint64_t zeros = 0;
      while (zeros < 32 && !bits.flag()) ++zeros;
      if (zeros < 32) bits.take(zeros);
    }
    if (bits.flag()) {  // A decoder model.
      delay_bits = bits.take(5) + 1;
      bits.take(42);
    }
  }
  const bool display_delays = bits.flag();
  for (uint64_t points = bits.take(5) + 1; points > 0; --points) {
    bits.take(12);
    if (bits.take(5) > 7) bits.take(1);
    if (delay_bits != 0 && bits.flag()) bits.take(2 * delay_bits + 1);
    if (display_delays && bits.flag()) bits.take(4);
  }
}

uint64_t frame_pixels(Bits bits) {
  bits.take(4);
  if (bits.flag()) {
    bits.take(5);
  } else {
    skip_operating_points(bits);
  }
  const uint64_t width_bits = bits.take(4) + 1, height_bits = bits.take(4) + 1;
  const uint64_t width = bits.take(width_bits) + 1;
  return width * (bits.take(height_bits) + 1);
}

}  // namespace

uint64_t largest_av1_frame(Bytes units) {
  constexpr int kSequenceHeader = 1, kHasExtension = 4, kHasSize = 2;
  uint64_t largest = 0;
  while (!units.empty()) {
    const int head = units[0];
    size_t at = (head & kHasExtension) != 0 ? 2 : 1;
    uint64_t size = (head & kHasSize) != 0 ? 0 : units.size();
    for (int shift = 0; (head & kHasSize) != 0 && at < units.size() && shift < 56; shift += 7) {
      size |= uint64_t{units[at] & 0x7FU} << shift;
      if (units[at++] < 0x80) break;
    }
    if (at > units.size()) break;
    size = std::min<uint64_t>(size, units.size() - at);
    if ((head >> 3 & 15) == kSequenceHeader) {
      largest = std::max(largest, frame_pixels({units.subspan(at, size)}));
    }
    units = units.subspan(at + size);
  }
  return largest;
}

}  // namespace safeio
