#include "image/jpeg/huffman_table.h"

#include <algorithm>

namespace safeio::jpeg {
namespace {

// Built when the library loads: a lock around a first use could be caught by a fork.
const auto kValues = [] {
  std::array<int16_t, 1 << 16> values{};
  for (int size = 1; size < 16; ++size) {
    const int count = 1 << size;
    for (int bits = 0; bits < count; ++bits) {
      values[count + bits] = static_cast<int16_t>(bits < count / 2 ? bits - count + 1 : bits);
    }
  }
  return values;
}();

}  // namespace

const int16_t* coefficient_values() { return kValues.data(); }

bool HuffmanTable::assign(Bytes definition, bool dc) {
  if (definition.empty()) return false;
  if (std::ranges::equal(definition, Bytes(definition_.data(), definition_size_))) return true;
  definition_size_ = 0;

  const int lookup_bits = dc ? kDcLookupBits : kAcLookupBits;
  Symbol* filled = lookup_.data();
  uint32_t code = 0, index = 0;
  for (int length = 1; length <= 16; ++length, code *= 2) {
    const uint32_t count = definition[length - 1];
    if (code + count >= 1U << length) return false;  // The code of all ones is reserved.
    to_index_[length] = index - code;
    for (const uint32_t end = index + count; index < end; ++index, ++code) {
      const int run = definition[16 + index] >> 4, size = definition[16 + index] & 15;
      if (dc && run != 0) return false;
      const Symbol symbol{
          static_cast<uint8_t>(length + size),
          static_cast<uint8_t>(size == 0 && run != 15 ? Symbol::kEndOfBlock : run + 1),
          static_cast<uint16_t>((1 - code) << size)};
      symbols_[index] = symbol;
      if (length > lookup_bits) continue;
      filled = std::fill_n(filled, 1 << (lookup_bits - length),
                           symbol.length <= kLongestLookedUp ? symbol : Symbol{});
    }
    limits_[length] = code << (16 - length);
  }
  std::fill(filled, lookup_.data() + (1 << lookup_bits), Symbol{});
  std::ranges::copy(definition, definition_.begin());
  definition_size_ = definition.size();
  return true;
}

}  // namespace safeio::jpeg
