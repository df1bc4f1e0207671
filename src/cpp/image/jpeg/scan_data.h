#pragma once

#include <vector>

#include "base/bytes.h"

namespace safeio::jpeg {

/// A scan's entropy-coded data as plain bits: without stuffed zeros and restart markers.
class ScanData {
 public:
  /// This many bytes after the data may be read. One MCU of the longest symbols fits.
  static constexpr size_t kPadding = 4096;

  /// Takes what follows a scan's header. False if its markers are out of the ordinary.
  bool assign(Bytes stuffed, bool has_restarts);

  [[nodiscard]] const uint8_t* data() const { return data_; }

  /// The bit at which each restart interval ends and the next starts. A scan without restart
  /// markers is one interval.
  [[nodiscard]] const std::vector<uint32_t>& interval_ends() const { return interval_ends_; }

  /// Whether a marker follows the data, as it does unless the file was cut off.
  [[nodiscard]] bool terminated() const { return terminated_; }

 private:
  Scratch scratch_;
  uint8_t* data_ = nullptr;
  std::vector<uint32_t> interval_ends_;
  bool terminated_ = false;
};

}  // namespace safeio::jpeg
