#pragma once

#include <array>

#include "base/bytes.h"
#include "image/jpeg/blocks.h"

namespace safeio::jpeg {

/// What one Huffman code and the value bits after it stand for.
struct Symbol {
  static constexpr int kEndOfBlock = 128;  ///< As `advance`.

  uint8_t length = 0;   ///< Of the code and the value together. 0 where a lookup doesn't settle it.
  uint8_t advance = 0;  ///< Places in zigzag order.
  /// Adding it to those `length` bits, modulo 2^16, replaces the code by a single 1 bit. That
  /// gives the value's index in `coefficient_values()`.
  uint16_t offset = 0;
};

/// Several symbols that are only stepped over: their total length in the low bits, and above that
/// their total advance.
struct Leap {
  static constexpr int kLengthBits = 6;
  static constexpr size_t kEndOfBlock = 512;  ///< In the advance, if the last symbol is one.
  static constexpr size_t kUnknown = 1023;    ///< The advance where a lookup settles no symbol.
};

/// From a place in zigzag order to a place in a group. What lies past a block's end goes to the
/// place of the DC, which is stored last, so that the loops need no test for it.
inline constexpr auto kPlaces = [] {
  std::array<uint8_t, 256> places{};
  for (size_t i = 0; i < 64; ++i) places[i] = static_cast<uint8_t>(value_offset(kFromZigzag[i]));
  return places;
}();

/// The next one or two symbols. They are in two tables, since decoding waits for the first alone,
/// which so stays in the nearest cache.
struct Pairs {
  static constexpr int kBits = 11;
  static constexpr int kLargestSize =
      11;  ///< Of a value, in bits. A table with more gets no pairs.
  static constexpr uint8_t kUnknown = 192;  ///< As `advance`, where a lookup settles no symbol.
  static constexpr uint8_t kNoFirst = 64;   ///< As `first_advance`, where there is one symbol.

  struct Step {
    uint8_t length, advance;  ///< Of both together.
  };
  struct Values {
    uint8_t first_advance;
    int8_t first;
    uint16_t offset;  ///< As a Symbol's, from all of the step's bits to the last symbol's value.
  };

  std::array<Step, 1 << kBits> steps;
  std::array<Values, 1 << kBits> values;

  // Copies, so that the loop finds all its tables from one register.
  std::array<uint8_t, kPlaces.size()> places = kPlaces;
  std::array<int16_t, 2 << kLargestSize> coefficients;  ///< The start of `coefficient_values()`.
};

/// The signed value of s bits b, at index 2^s + b.
const int16_t* coefficient_values();

class HuffmanTable {
 public:
  static constexpr int kAcLookupBits = Pairs::kBits, kDcLookupBits = 9;
  /// Longer symbols are left to `search`, so that two lookups need one refill.
  static constexpr int kLongestLookedUp = 22;

  /// Takes 16 counts and then the symbols. False if they are no valid code. Doing it again with
  /// the same table is free, and most data sets use few.
  bool assign(Bytes definition, bool dc);

  /// For an AC table, indexed like `lookup`, or null. They are built if `bytes` of data repay that,
  /// counting those of earlier calls with the same table.
  const Pairs* pairs_for(size_t bytes);

  /// Indexed by the stream's next kAcLookupBits or kDcLookupBits.
  [[nodiscard]] const Symbol* lookup() const { return lookup_.data(); }

  /// For an AC table, indexed like `lookup`: all the symbols whose codes lie in those bits.
  [[nodiscard]] const uint16_t* leaps() const { return leaps_.data() + (1 << kAcLookupBits); }

  /// The symbol at the top of `bits`, whatever its length. Its length is 0 if there is none.
  [[nodiscard]] Symbol search(uint64_t bits) const {
    const auto top = static_cast<uint32_t>(bits >> 48);
    int length = 1;
    for (int i = 1; i <= 16; ++i) length += top >= limits_[i] ? 1 : 0;
    return length > 16 ? Symbol{} : symbols_[(top >> (16 - length)) + to_index_[length]];
  }

 private:
  void build_leaps(Bytes definition);
  void build_pairs();

  std::array<uint16_t, 2 << kAcLookupBits> leaps_;  ///< Those for n bits start at 2^n.
  std::array<Symbol, 1 << kAcLookupBits> lookup_;
  std::unique_ptr<Pairs> pairs_;
  bool has_pairs_ = false, can_pair_ = false;
  size_t bytes_served_ = 0;
  std::array<Symbol, 256> symbols_;
  std::array<uint32_t, 17> limits_{};    ///< Just past the codes of each length, in 16 bits.
  std::array<uint32_t, 17> to_index_{};  ///< From a code of each length to its place in `symbols_`.
  std::array<uint8_t, 16 + 256> definition_{};
  size_t definition_size_ = 0;
};

}  // namespace safeio::jpeg
