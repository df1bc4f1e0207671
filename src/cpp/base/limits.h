#pragma once

#include <cstdint>
#include <string_view>

namespace safeio {

/// Ceilings that refuse absurd input before it takes memory or time. Python's `Limits` mirrors it.
struct Limits {
  uint64_t pixels = uint64_t{1} << 28;
  uint64_t record_bytes = uint64_t{1} << 30;
  uint64_t scans = 500;
  uint64_t line_bytes = uint64_t{1} << 26;
  uint64_t chunk_bytes = uint64_t{1} << 30;
  uint64_t nesting = 100;

  bool operator==(const Limits&) const = default;
};

/// Throws a LimitError that reads "<what>, past the limit of <limit>" and names `option`.
[[noreturn]] void throw_past_limit(std::string_view what, std::string_view option, uint64_t limit);

}  // namespace safeio
