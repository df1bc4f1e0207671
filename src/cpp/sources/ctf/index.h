#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/limits.h"
#include "storage/file.h"

namespace safeio::ctf {

/// Where the sequences of a file are, and which stream names it uses.
struct Index {
  struct Sequence {
    uint64_t offset = 0;
    int64_t lineno = 0;
    uint64_t id = 0;
  };
  struct Name {
    uint64_t count = 0;
    size_t order = 0;  ///< Of first appearance.
  };

  /// Whether `name` is so like `meant`, and so much rarer, that it must be a slip.
  [[nodiscard]] bool misspells(std::string_view name, std::string_view meant) const;

  /// In order of first appearance.
  [[nodiscard]] std::vector<std::string> ordered_names() const;

  std::deque<Sequence> sequences;
  std::map<std::string, Name, std::less<>> names;
  std::map<int64_t, int64_t> repeats;  ///< From a position to the line that first had its id.
  bool has_long_sequence = false;      ///< One of several lines.
  int64_t first_ignored_id = 0;        ///< The line of an id in a file that starts with none.
  char newline = '\n';
};

/// Scans the file. With `by_line`, each line is a sequence whatever its id. A damaged line is
/// indexed like any other, and is left for the parser to report.
Index build_index(const File& file, const Limits& limits, bool by_line);

}  // namespace safeio::ctf
