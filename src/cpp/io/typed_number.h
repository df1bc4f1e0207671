#pragma once

// Numbers as people and spreadsheets write them.

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace safeio {

/// While it is unknown, a point is taken for it, and a comma makes no number.
enum class DecimalMark { Unknown, Point, Comma };

/// The whole of `text` as a program writes a number, with or without quotes round it.
template <class T>
std::optional<T> plain_number(std::string_view text) {
  if (text.size() > 2 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Also takes groups of thousands, full-width digits, the typographic minus, and accountants'
/// "(2.5)" and "2.5-".
std::optional<double> typed_number(std::string_view text, DecimalMark mark);

/// For what can only be whole, so that "3.000000" is 3, and "1,500" and "1.500" are 1500.
std::optional<int64_t> whole_number(std::string_view text, DecimalMark mark = DecimalMark::Unknown);

}  // namespace safeio
