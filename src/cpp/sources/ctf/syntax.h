#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/decimal.h"

namespace safeio::ctf {

/// One stream that the user asked for.
struct Stream {
  std::string name;
  std::string alias;  ///< Its name in the file.
  int64_t dim = 0;
  bool sparse = false;
};

/// What a line holds before its first sample.
struct Head {
  enum Kind { Blank, NoId, Id, Damaged };  ///< A line of comments alone is blank.

  Kind kind = Blank;
  uint64_t id = 0;
  size_t start = 0;  ///< Of the first byte that isn't blank.
  size_t rest = 0;   ///< Of the first byte after the id that isn't blank.
};

Head parse_head(std::string_view line);

/// One stream's sample on a line. Both members are views of the line.
struct Item {
  std::string_view name, values;
};

/// The first sample at or after `at`, which moves past it. Comments are passed over.
std::optional<Item> next_item(std::string_view line, size_t& at);

/// Removes and returns the first word of `text`. It is empty when there is none left.
std::string_view take_word(std::string_view& text);

/// Whether two names differ by no more than a slip of the keyboard.
bool resembles(std::string_view one, std::string_view other);

}  // namespace safeio::ctf
