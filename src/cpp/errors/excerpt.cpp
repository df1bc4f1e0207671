#include "errors/excerpt.h"

#include <algorithm>

namespace safeio {
namespace {

bool starts_character(char c) { return (static_cast<uint8_t>(c) & 0xC0) != 0x80; }

size_t characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

/// One column for each character, so that the caret stays in line.
std::string flatten(std::string_view text) {
  std::string flat(text);
  for (char& c : flat) {
    if (static_cast<uint8_t>(c) < ' ' || c == '\x7F') c = c == '\t' || c == '\r' ? ' ' : '?';
  }
  return flat;
}

}  // namespace

void point_at(Error& error, std::string_view line, size_t at) {
  constexpr size_t kBefore = 48, kAfter = 32;
  at = std::min(at, line.size());
  if (line.size() > at && line.ends_with('\r')) line.remove_suffix(1);
  size_t first = at - std::min(at, kBefore), last = std::min(at + kAfter, line.size());
  while (first < at && !starts_character(line[first])) ++first;
  while (last > at && last < line.size() && !starts_character(line[last])) --last;
  const std::string before = (first > 0 ? "..." : "") + flatten(line.substr(first, at - first));
  error.excerpt = cat(before, flatten(line.substr(at, last - at)), last < line.size() ? "..." : "",
                      "\n", std::string(characters(before), ' '), "^");
  error.where.colno = static_cast<int64_t>(characters(line.substr(0, at))) + 1;
}

}  // namespace safeio
