#include "sources/hdf5/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace safeio::hdf5 {
namespace {

__extension__ using Wide = unsigned __int128;

Wide field(Wide bits, unsigned first, unsigned count) {
  return bits >> first & ~Wide{0} >> (128 - count);
}

template <class Float>
bool is_laid_out_as(const Datatype& number) {
  using Limits = std::numeric_limits<Float>;
  constexpr bool kImplied = Limits::digits != 64;  // x87 stores the leading one.
  constexpr uint32_t kMantissa = Limits::digits - (kImplied ? 1 : 0);
  constexpr uint32_t kExponent = std::bit_width(unsigned{Limits::max_exponent});
  return number.size == sizeof(Float) &&
         number.bits ==
             Datatype::FloatBits{kMantissa + kExponent,    kMantissa, kExponent, 0, kMantissa,
                                 Limits::max_exponent - 1, kImplied};
}

long double float_of(const Datatype::FloatBits& parts, Wide bits) {
  using Limits = std::numeric_limits<long double>;
  const auto exponent = static_cast<int64_t>(field(bits, parts.exponent, parts.exponent_count));
  const int point = static_cast<int>(parts.mantissa_count) - (parts.implied_one ? 0 : 1);
  Wide mantissa = field(bits, parts.mantissa, parts.mantissa_count);
  long double value = 0;
  if (exponent + 1 == int64_t{1} << parts.exponent_count) {
    value = (mantissa & ((Wide{1} << point) - 1)) == 0 ? Limits::infinity() : Limits::quiet_NaN();
  } else {
    if (parts.implied_one && exponent > 0) mantissa |= Wide{1} << point;
    const int64_t power = std::max<int64_t>(exponent, 1) - parts.bias - point;
    value = std::ldexp(static_cast<long double>(mantissa),
                       static_cast<int>(std::clamp<int64_t>(power, -99999, 99999)));
  }
  return field(bits, parts.sign, 1) != 0 ? -value : value;
}

template <class Word, class Swap>
void swap_words(std::span<uint8_t> bytes, Swap swap) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(Word)) {
    const Word word = swap(load<Word>(&bytes[at]));
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

}  // namespace

std::optional<Native> native_of(const Datatype& number) {
  const size_t size = number.size;
  if (number.kind == Datatype::Integer) {
    if (size > 8) return std::nullopt;
    const char kind = number.boolean ? 'b' : number.is_signed ? 'i' : 'u';
    return Native{{kind, std::bit_ceil(size)},
                  std::has_single_bit(size) && number.bit_count == 8 * size};
  }
  if (size > 16 || (number.bits.vax && size % 2 != 0)) return std::nullopt;
  if (is_laid_out_as<float>(number) || is_laid_out_as<double>(number) ||
      is_laid_out_as<long double>(number) ||
      (size == 2 && number.bits == Datatype::FloatBits{15, 10, 5, 0, 10, 15})) {
    return Native{{'f', size}, true};
  }
  return Native{{'f', size <= 4 ? 4 : size <= 8 ? 8 : sizeof(long double)}};
}

long double value_of(const Datatype& number, const uint8_t* stored) {
  Wide bits = 0;
  // A VAX puts the highest pair of bytes first, and the lower byte of each pair.
  for (size_t i = 0; i < number.size; ++i)
    bits = bits << 8 | stored[number.bits.vax     ? i ^ 1
                              : number.big_endian ? i
                                                  : number.size - 1 - i];
  if (number.kind == Datatype::Float) return float_of(number.bits, bits);
  const auto value = static_cast<uint64_t>(field(bits, number.first_bit, number.bit_count));
  const unsigned spare = 64 - number.bit_count;
  if (!number.is_signed) return static_cast<long double>(value);
  return static_cast<long double>(static_cast<int64_t>(value << spare) >> spare);
}

void swap_bytes(std::span<uint8_t> numbers, size_t size) {
  if (size == 2) {
    swap_words<uint16_t>(numbers, [](uint16_t word) { return __builtin_bswap16(word); });
  } else if (size == 4) {
    swap_words<uint32_t>(numbers, [](uint32_t word) { return __builtin_bswap32(word); });
  } else if (size == 8) {
    swap_words<uint64_t>(numbers, [](uint64_t word) { return __builtin_bswap64(word); });
  } else if (size > 1) {
    for (size_t at = 0; at < numbers.size(); at += size)
      std::ranges::reverse(numbers.subspan(at, size));
  }
}

void convert_numbers(const Datatype& from, const uint8_t* stored, size_t count, DType to,
                     uint8_t* into) {
  with_type(to, [&]<class To>(To) {
    using Limits = std::numeric_limits<To>;
    for (size_t i = 0; i < count; ++i) {
      long double value = value_of(from, stored + i * from.size);
      if constexpr (Limits::is_integer)
        value =
            std::isnan(value) ? 0 : std::clamp<long double>(value, Limits::min(), Limits::max());
      const auto converted = static_cast<To>(value);
      std::memcpy(into + i * sizeof(To), &converted, sizeof(To));
    }
  });
}

}  // namespace safeio::hdf5
