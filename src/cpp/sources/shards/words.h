#pragma once

#include <string_view>
#include <vector>

#include "io/text.h"

namespace safeio::shards {

/// Walks the lines of a sidecar that aren't blank, however an editor has saved it.
class WordedLines {
 public:
  explicit WordedLines(std::string_view text) : rest_(unmarked(text)) {}

  /// The words of the next line. None at the end.
  const std::vector<std::string_view>& next() {
    words_.clear();
    while (!rest_.empty()) {
      const size_t end = std::min(rest_.find_first_of(" \t\r\n"), rest_.size());
      if (end > 0) words_.push_back(rest_.substr(0, end));
      const bool ends_line = rest_.substr(end).starts_with('\n');
      rest_.remove_prefix(std::min(end + 1, rest_.size()));
      if (ends_line && !words_.empty()) break;
    }
    return words_;
  }

 private:
  std::string_view rest_;
  std::vector<std::string_view> words_;
};

}  // namespace safeio::shards
