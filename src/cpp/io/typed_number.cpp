#include "io/typed_number.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "io/decimal.h"

namespace safeio {
namespace {

using Text = std::string_view;

constexpr size_t kLongest = 100;
constexpr char kGap = '\'';  // Between thousands, as in Switzerland. It stands for thin spaces too.

std::string in_ascii(Text text) {
  std::string ascii;
  const auto replace = [&](Text what, char with) {
    if (!text.starts_with(what)) return false;
    text.remove_prefix(what.size());
    ascii += with;
    return true;
  };
  while (!text.empty()) {
    if (text.size() >= 3 && text.starts_with("\xEF\xBC")) {  // The full-width forms of ASCII.
      replace(text.substr(0, 3), static_cast<char>(text[2] - 0x60));
    } else if (!replace("\u2212", '-') && !replace("\u00A0", kGap) && !replace("\u202F", kGap)) {
      replace(text.substr(0, 1), text[0]);
    }
  }
  return ascii;
}

/// Removes the marks from a leading "12,345,678", if they are all in their places.
void ungroup(std::string& text, char group) {
  size_t at = std::ranges::find_if_not(text, is_digit) - text.begin();
  if (at == 0 || at > 3 || text[0] == '0') return;
  while (at < text.size() && (text[at] == group || text[at] == kGap)) {
    const Text rest = Text(text).substr(at + 1);
    if (std::ranges::find_if_not(rest, is_digit) - rest.begin() != 3) return;
    text.erase(at, 1);
    at += 3;
  }
}

}  // namespace

std::optional<double> typed_number(Text text, DecimalMark mark) {
  if (mark != DecimalMark::Comma || text.find('.') == Text::npos) {
    if (const std::optional<double> value = plain_number<double>(text)) return value;
  }
  if (text.size() > 2 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  if (text.empty() || text.size() > kLongest) return std::nullopt;
  std::string digits = in_ascii(text);
  const bool bracketed = digits.starts_with('(') && digits.ends_with(')');
  const bool before = bracketed || digits.starts_with('-');
  const bool after = bracketed || (!before && digits.ends_with('-'));
  if (after) digits.pop_back();
  if (before) digits.erase(0, 1);
  if (digits.empty() || !is_digit(digits[0])) return std::nullopt;
  ungroup(digits, mark == DecimalMark::Comma ? '.' : mark == DecimalMark::Point ? ',' : kGap);
  if (mark == DecimalMark::Comma) {
    if (digits.find('.') != Text::npos) return std::nullopt;
    std::ranges::replace(digits, ',', '.');
  }
  const std::optional<double> value = plain_number<double>(digits);
  return value && (before || after) ? -*value : value;
}

std::optional<int64_t> whole_number(Text text, DecimalMark mark) {
  if (const std::optional<int64_t> whole = plain_number<int64_t>(text)) return whole;
  for (const DecimalMark tried : {DecimalMark::Point, DecimalMark::Comma}) {
    if (mark != DecimalMark::Unknown && mark != tried) continue;
    const double value = typed_number(text, tried).value_or(0.5);
    if (value == std::trunc(value) && std::abs(value) < 0x1p53) return static_cast<int64_t>(value);
  }
  return std::nullopt;
}

}  // namespace safeio
