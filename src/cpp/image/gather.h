#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace safeio {

/// Fills a row of `count` pixels of `bytes` each, with pixel x from `from(x)`.
template <class From>
void gather_pixels(ptrdiff_t bytes, int count, uint8_t* to, const From& from) {
  // A length that the compiler knows makes each copy a plain move.
  const auto copy = [&](auto length) {
    for (int x = 0; x < count; ++x, to += length) std::memcpy(to, from(x), length);
  };
  if (bytes == 1) return copy(std::integral_constant<size_t, 1>());
  if (bytes == 2) return copy(std::integral_constant<size_t, 2>());
  if (bytes == 3) return copy(std::integral_constant<size_t, 3>());
  if (bytes == 4) return copy(std::integral_constant<size_t, 4>());
  if (bytes == 8) return copy(std::integral_constant<size_t, 8>());
  copy(static_cast<size_t>(bytes));
}

}  // namespace safeio
