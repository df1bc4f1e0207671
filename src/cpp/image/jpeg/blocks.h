#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// How coefficients lie in memory, which is as the inverse DCT's vectors take them. A block is 8
// lines of 8 values, and a line holds two of its rows at four of its columns. Blocks come in groups
// of four, whose first lines lie side by side, then their second lines, and so on.
namespace safeio::jpeg {

inline constexpr size_t kGroupBlocks = 4, kGroupLine = 8 * kGroupBlocks,
                        kGroupValues = 8 * kGroupLine;

/// Where a block's first line starts. Its first value is the DC.
constexpr size_t block_offset(size_t block) {
  return block / kGroupBlocks * kGroupValues + block % kGroupBlocks * 8;
}

/// The values in a row of blocks, which is of whole groups.
constexpr size_t row_values(size_t blocks) {
  return (blocks + kGroupBlocks - 1) / kGroupBlocks * kGroupValues;
}

/// For a coefficient's row times 8 plus its column, its line times 8 plus its place in that.
inline constexpr auto kFromNatural = [] {
  constexpr std::array<size_t, 8> kPaired{0, 4, 2, 6, 1, 3, 5, 7};
  std::array<uint8_t, 64> places{};
  for (size_t y = 0; y < 8; ++y) {
    for (size_t x = 0; x < 8; ++x) {
      const size_t line = x / 4 * 4 + y / 2;
      places[8 * kPaired[y] + kPaired[x]] = static_cast<uint8_t>(8 * line + x % 4 * 2 + y % 2);
    }
  }
  return places;
}();

/// Likewise for a place in zigzag order.
inline constexpr auto kFromZigzag = [] {
  std::array<uint8_t, 64> places{};
  size_t count = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = 0; i <= diagonal; ++i) {
      const int row = diagonal % 2 == 1 ? i : diagonal - i, column = diagonal - row;
      if (row < 8 && column < 8) places[count++] = kFromNatural[8 * row + column];
    }
  }
  return places;
}();

/// How far from its block's start one of those places lies.
constexpr size_t value_offset(size_t place) { return place / 8 * kGroupLine + place % 8; }

}  // namespace safeio::jpeg
