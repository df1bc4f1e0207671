#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <limits>
#include <string_view>

namespace safeio {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// A space, a tab, or the first half of CRLF.
inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

/// Whether the whole of `text` is an integer that fits `value`.
template <class Integer>
bool parse_integer(std::string_view text, Integer& value) {
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  return failure == std::errc() && end == text.data() + text.size();
}

/// The value of a well-formed unsigned number whose last digit stands for 10^`exponent`.
[[gnu::noinline]] inline double convert_long_decimal(std::string_view text, int64_t exponent) {
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc())
    return value;
  text = text.substr(0, text.find_first_of("eE"));
  text.remove_prefix(std::min(text.find_first_not_of("0."), text.size()));
  const bool overflows = exponent + std::ranges::count_if(text, is_digit) > 0;
  return overflows ? std::numeric_limits<double>::infinity() : 0;
}

/// Reads `[sign] digits ("." | ["." digits] [e [sign] digits])`, correctly rounded, and returns
/// where it ends. Returns null if there is no such number at `at`.
[[gnu::always_inline]] inline const char* parse_decimal(const char* at, const char* end,
                                                        double& value) {
  static constexpr std::array kPowers{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                      1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  static constexpr std::array kSigns{1.0, -1.0};  // A branch on the sign cannot be predicted.
  if (at == end) return nullptr;
  const bool negative = *at == '-';
  at += static_cast<int>(negative) | static_cast<int>(*at == '+');
  const char* const start = at;
  uint64_t mantissa = 0;  // It may wrap round, and is then not used.
  const auto take_digits = [&] {
    const char* const first = at;
    for (; at != end && is_digit(*at); ++at) mantissa = mantissa * 10 + (*at - '0');
    return at - first;
  };
  int64_t digits = take_digits(), exponent = 0;
  if (digits == 0) return nullptr;
  bool bare_point = false;
  if (at != end && *at == '.') {
    ++at;
    exponent = -take_digits();
    digits -= exponent;
    bare_point = exponent == 0;
  }
  if (at != end && (*at == 'e' || *at == 'E') && !bare_point) {
    ++at;
    const bool shrinks = at != end && *at == '-';
    if (shrinks || (at != end && *at == '+')) ++at;
    if (at == end || !is_digit(*at)) return nullptr;
    int64_t power = 0;
    for (; at != end && is_digit(*at); ++at)
      power = std::min(power * 10 + (*at - '0'), int64_t{1} << 48);
    exponent += shrinks ? -power : power;
  }
  // With both operands exact, one division or multiplication rounds correctly.
  if (digits <= 19 && mantissa <= uint64_t{1} << 53 && exponent >= -22 && exponent <= 22) {
    value = static_cast<double>(static_cast<int64_t>(mantissa));
    value = exponent <= 0 ? value / kPowers[-exponent] : value * kPowers[exponent];
  } else {
    value = convert_long_decimal({start, at}, exponent);
  }
  value *= kSigns[static_cast<size_t>(negative)];
  return at;
}

}  // namespace safeio
