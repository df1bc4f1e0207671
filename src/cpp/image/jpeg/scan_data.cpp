#include "image/jpeg/scan_data.h"

#include <algorithm>

namespace safeio::jpeg {

bool ScanData::assign(Bytes stuffed, bool has_restarts) {
  constexpr size_t kLargest = (size_t{1} << 29) - 2 * kPadding;  // Bit positions fit 32 bits.
  constexpr uint8_t kFirstRestart = 0xD0, kEndOfImage = 0xD9;
  if (stuffed.size() > kLargest) return false;
  data_ = scratch_.reserve(stuffed.size() + kPadding);
  interval_ends_.clear();
  terminated_ = false;

  uint8_t* out = data_;
  const uint8_t *in = stuffed.data(), *const end = in + stuffed.size();
  while (in < end) {
    const auto* found = static_cast<const uint8_t*>(std::memchr(in, 0xFF, end - in));
    out = std::copy(in, found != nullptr ? found : end, out);
    if (found == nullptr) break;
    for (in = found; in < end && *in == 0xFF;) ++in;
    if (in == end) break;
    const uint8_t marker = *in++;
    if (marker == 0) {
      *out++ = 0xFF;
    } else if (has_restarts && marker == kFirstRestart + interval_ends_.size() % 8) {
      interval_ends_.push_back(static_cast<uint32_t>(8 * (out - data_)));
    } else if (marker == kEndOfImage) {
      terminated_ = true;
      break;
    } else {
      return false;
    }
  }
  interval_ends_.push_back(static_cast<uint32_t>(8 * (out - data_)));
  std::fill_n(out, 64, 0);
  return true;
}

}  // namespace safeio::jpeg
