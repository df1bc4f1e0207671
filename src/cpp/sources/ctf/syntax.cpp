#include "sources/ctf/syntax.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <utility>

namespace safeio::ctf {
namespace {

size_t skip_blanks(std::string_view line, size_t at) {
  while (at < line.size() && is_blank(line[at])) ++at;
  return at;
}

}  // namespace

Head parse_head(std::string_view line) {
  Head head;
  size_t at = head.rest = head.start = skip_blanks(line, 0);
  if (at == line.size()) return head;
  if (line[at] == '|') {
    if (next_item(line, at)) head.kind = Head::NoId;
    return head;
  }
  while (at < line.size() && is_digit(line[at])) ++at;
  const bool separate = at == line.size() || is_blank(line[at]) || line[at] == '|';
  const bool good = separate && parse_integer(line.substr(head.start, at - head.start), head.id);
  head.kind = good ? Head::Id : Head::Damaged;
  if (good) head.rest = skip_blanks(line, at);
  return head;
}

std::optional<Item> next_item(std::string_view line, size_t& at) {
  for (at = line.find('|', at); at < line.size();) {
    const size_t start = at + 1;
    at = std::min(line.find('|', start), line.size());
    const std::string_view text = line.substr(start, at - start);
    if (text.starts_with('#')) continue;
    const size_t length = std::ranges::find_if(text, is_blank) - text.begin();
    return Item{text.substr(0, length), text.substr(length)};
  }
  return std::nullopt;
}

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(skip_blanks(text, 0));
  const std::string_view word = text.substr(0, std::ranges::find_if(text, is_blank) - text.begin());
  text.remove_prefix(word.size());
  return word;
}

bool resembles(std::string_view one, std::string_view other) {
  constexpr size_t kLongest = 64;
  const size_t longer = std::max(one.size(), other.size());
  if (longer > kLongest) return false;
  std::array<size_t, kLongest + 1> edits{};
  std::iota(edits.begin(), edits.end(), 0);
  for (const unsigned char c : one) {
    size_t diagonal = edits[0]++;
    for (size_t i = 0; i < other.size(); ++i) {
      const bool same = std::tolower(c) == std::tolower(static_cast<unsigned char>(other[i]));
      const size_t best = std::min({diagonal + (same ? 0 : 1), edits[i] + 1, edits[i + 1] + 1});
      diagonal = std::exchange(edits[i + 1], best);
    }
  }
  return edits[other.size()] <= std::min<size_t>(longer / 3, 2);
}

}  // namespace safeio::ctf
