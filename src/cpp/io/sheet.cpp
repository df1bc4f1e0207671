#include "io/sheet.h"

#include <algorithm>

#include "io/line_reader.h"

namespace safeio {

using Text = std::string_view;

std::vector<Text>& Cells::split(Text line, char separator) {
  cells_.clear();
  unescaped_.clear();
  unescaped_.reserve(line.size());  // So that views of it stay valid.
  while (!line.empty()) {
    while (line.starts_with(' ')) line.remove_prefix(1);
    Text cell = line.starts_with('"') ? take_quoted(line, separator) : Text();
    if (cell.data() == nullptr) {
      cell = line.substr(0, line.find(separator));
      line.remove_prefix(std::min(cell.size() + 1, line.size()));
    }
    cells_.push_back(trim(cell));
  }
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  return cells_;
}

// Returns a null view, and takes nothing, if the quotes don't enclose the whole cell.
Text Cells::take_quoted(Text& line, char separator) {
  size_t close = line.find('"', 1);
  while (close != Text::npos && line.substr(close).starts_with("\"\"")) {
    close = line.find('"', close + 2);
  }
  if (close == Text::npos) return {};
  size_t end = close + 1;
  while (end < line.size() && line[end] == ' ' && separator != ' ') ++end;
  if (end < line.size() && line[end] != separator) return {};
  const size_t start = unescaped_.size();
  for (size_t at = 1; at < close; at += line[at] == '"' ? 2 : 1) unescaped_ += line[at];
  line.remove_prefix(std::min(end + 1, line.size()));
  return Text(unescaped_).substr(start);
}

bool is_remark(Text text) {
  const Text word = text.substr(0, text.find_first_of(" \t,;|"));
  const bool capitals = word.find_first_of("abcdefghijklmnopqrstuvwxyz") == Text::npos;
  const bool error = word == "#N/A" || word == "#N/D" || word == "#NV" ||
                     (capitals && word.size() > 3 && (word.ends_with('!') || word.ends_with('?')));
  return text.starts_with('#') && !error;
}

bool is_filler(Text line) {
  switch (line.empty() ? '"' : line[0]) {
    case '#':
      return line.starts_with("# ");
    case '`':
      return line.starts_with("```");
    case 's':
      return line.size() <= 5 && line.starts_with("sep=");
    case '"':
    case ',':
    case ';':
    case '|':
      return line.find_first_not_of("\",;| \t") == Text::npos;
    default:
      return false;
  }
}

}  // namespace safeio
