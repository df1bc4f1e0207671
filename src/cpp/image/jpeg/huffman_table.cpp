#include "image/jpeg/huffman_table.h"

#include <algorithm>
#include <utility>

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
  definition_size_ = bytes_served_ = 0;
  has_pairs_ = false;
  can_pair_ = true;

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
      can_pair_ &= size <= Pairs::kLargestSize;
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
  if (!dc) build_leaps(definition);
  std::ranges::copy(definition, definition_.begin());
  definition_size_ = definition.size();
  return true;
}

// The leap for n bits is their first symbol, plus the leap for the bits that are left.
void HuffmanTable::build_leaps(Bytes definition) {
  for (int bits = 1; bits <= kAcLookupBits; ++bits) {
    uint16_t* out = leaps_.data() + (1 << bits);
    const Symbol* symbol = symbols_.data();
    for (int code_length = 1; code_length <= bits; ++code_length) {
      for (int i = 0; i < definition[code_length - 1]; ++i, ++symbol) {
        const bool ends = symbol->advance == Symbol::kEndOfBlock;
        const auto first = static_cast<uint16_t>(
            (ends ? Leap::kEndOfBlock : symbol->advance) << Leap::kLengthBits | symbol->length);
        const uint16_t* const end = out + (1 << (bits - code_length));
        if (ends || symbol->length >= bits) {
          out = std::fill_n(out, end - out, first);
          continue;
        }
        const size_t count = size_t{1} << (bits - symbol->length);
        while (out < end) {
          out = std::transform(&leaps_[count], &leaps_[count] + count, out,
                               [first](uint16_t rest) { return first + rest; });
        }
      }
    }
    std::fill(out, leaps_.data() + (2 << bits),
              bits == kAcLookupBits ? Leap::kUnknown << Leap::kLengthBits : 0);
  }
}

const Pairs* HuffmanTable::pairs_for(size_t bytes) {
  constexpr size_t kRepaying = 8 << 10;
  bytes_served_ += bytes;
  if (!has_pairs_ && can_pair_ && bytes_served_ >= kRepaying) build_pairs();
  return has_pairs_ ? pairs_.get() : nullptr;
}

// A symbol is paired if its value fits a byte, and the next one's code lies in the same lookup.
void HuffmanTable::build_pairs() {
  static_assert(Pairs::kBits + Pairs::kLargestSize <= kLongestLookedUp);
  if (!pairs_) {
    pairs_ = std::make_unique<Pairs>();
    std::copy_n(kValues.begin(), pairs_->coefficients.size(), pairs_->coefficients.begin());
  }
  Pairs& pairs = *pairs_;
  // Its length is never taken, but keeps the look-up of its value within `coefficients`.
  constexpr uint16_t kUnknownStep = Pairs::kUnknown << 8 | 1;
  // It runs for nearly every photograph, so it handles entries as words, not field by field.
  const auto word_at = [&](size_t at) {
    return load<uint32_t>(reinterpret_cast<const uint8_t*>(&lookup_[at]));
  };
  const auto put = [&](size_t at, uint16_t step, uint32_t values) {
    std::memcpy(&pairs.steps[at], &step, sizeof step);
    std::memcpy(&pairs.values[at], &values, sizeof values);
  };
  for (size_t at = 0; at < lookup_.size(); ++at) {
    const uint32_t word = word_at(at);
    put(at, word == 0 ? kUnknownStep : word, (word & 0xFFFF0000) | Pairs::kNoFirst);
  }
  const uint8_t* meaning = definition_.data() + 16;
  const Symbol* first = symbols_.data();
  size_t at = 0;
  for (int code_length = 1; code_length < kAcLookupBits; ++code_length) {
    for (int i = 0; i < definition_[code_length - 1]; ++i, ++first, ++meaning) {
      const size_t start = std::exchange(at, at + (size_t{1} << (kAcLookupBits - code_length)));
      const int length = first->length, left = kAcLookupBits - length, size = *meaning & 15;
      if (left <= 0 || first->advance == Symbol::kEndOfBlock || size > 7) continue;
      const uint32_t step = length | first->advance << 8;
      const size_t fitting = limits_[left] >> (16 - left);
      for (size_t bits = 0; bits < size_t{1} << size; ++bits) {
        const size_t to = start + (bits << left);
        const uint32_t prefix = to >> left << 16;
        const uint32_t own =
            static_cast<uint8_t>(kValues[(1 << size) + bits]) << 8 | first->advance;
        for (size_t rest = 0; rest < fitting; ++rest) {
          const uint32_t second = word_at(rest << length);
          put(to + rest, step + second, (second & 0xFFFF0000) + own - (prefix << (second & 31)));
        }
      }
    }
  }
  has_pairs_ = true;
}

}  // namespace safeio::jpeg
