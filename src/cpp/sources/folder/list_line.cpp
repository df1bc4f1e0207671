#include "sources/folder/list_line.h"

#include <algorithm>
#include <utility>

#include "io/decimal.h"
#include "io/line_reader.h"

namespace safeio::folder {
namespace {

using Text = std::string_view;

bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
bool is_plain_number(Text text) { return plain_number<double>(text).has_value(); }

Text unquote(Text text) {
  const bool quoted = text.size() > 2 && text.front() == '"' && text.back() == '"';
  return quoted ? text.substr(1, text.size() - 2) : text;
}

/// Removes the first field from `text`, and returns it.
Text take(Text& text, bool at_spaces) {
  size_t end = 0;
  while (end < text.size() && text[end] != '\t' && !(at_spaces && text[end] == ' ')) ++end;
  const Text field = trim(text.substr(0, end));
  text = trim(text.substr(end));
  return field;
}

void set_key(Line& line, Text key) {
  line.id = plain_number<int64_t>(key);
  line.key = line.id ? Text() : key;
}

bool split_lst(Text text, DecimalMark mark, Line& line) {
  line.id = whole_number(take(text, true), mark);
  line.key = {};
  line.labels.clear();
  if (!line.id) return false;
  const size_t last_tab = text.rfind('\t');
  const char* const last_cell = text.data() + (last_tab == Text::npos ? 0 : last_tab);
  for (Text rest = text; !rest.empty(); text = rest) {
    // What follows the last tab is the name, even if it starts with a number.
    const bool before_tab = text.data() < last_cell;
    if (!before_tab && !line.labels.empty() && text.data()[-1] == '\t') break;
    // With only a space after it, "(1)" is the start of a name.
    const Text field = take(rest, true);
    const auto label = before_tab ? typed_number(field, mark) : plain_number<double>(field);
    if (!label) break;
    line.labels.push_back(*label);
  }
  if (line.labels.empty() || text.empty()) return false;
  line.name = unquote(text);
  line.name_after_space = text.data()[-1] != '\t';
  return text.find('\t') == Text::npos && !is_plain_number(text);
}

bool split_map(Text text, DecimalMark mark, Line& line) {
  Text key;
  std::optional<double> value;
  if (text.find('\t') == Text::npos) {
    const size_t gap = text.rfind(' ');
    if (gap == Text::npos) return false;
    line.name = trim(text.substr(0, gap));
    value = plain_number<double>(text.substr(gap + 1));
  } else {
    line.name = take(text, false);
    Text label = take(text, false);
    if (!text.empty()) {
      key = unquote(std::exchange(line.name, label));
      label = take(text, false);
    }
    value = typed_number(label, mark);
  }
  set_key(line, key);
  line.name = unquote(line.name);
  line.labels.assign(1, value.value_or(0));
  return value && !is_plain_number(line.name);
}

}  // namespace

const Line* LineParser::parse(Text text, const Layout& layout) {
  line_.name_after_space = false;
  if (layout.columns) return from_columns(text, layout, *layout.columns) ? &line_ : nullptr;
  const bool as_it_is =
      layout.separator == ' ' || (layout.separator == '\t' && text.find("\"\"") == Text::npos);
  text = trim(as_it_is ? text : with_tabs(text, layout));
  return (layout.is_map ? split_map : split_lst)(text, layout.mark, line_) ? &line_ : nullptr;
}

// Empty if a cell is missing, since the others would move up.
Text LineParser::with_tabs(Text text, const Layout& layout) {
  const std::vector<Text>& cells = cells_.split(text, layout.separator);
  if (layout.one_column) {
    const bool alone =
        !cells.empty() && std::none_of(cells.begin() + 1, cells.end(), is_plain_number);
    return alone ? cells[0] : Text();
  }
  joined_.clear();
  for (const Text cell : cells) {
    if (cell.empty() ? !joined_.empty() : cell.find('\t') != Text::npos) return {};
    if (!joined_.empty()) joined_ += '\t';
    joined_ += cell;
  }
  return joined_.find('\t') == Text::npos ? Text() : joined_;
}

bool LineParser::from_columns(Text text, const Layout& layout, const Columns& columns) {
  std::vector<Text>& cells = cells_.split(text, layout.separator);
  if (columns.aligned != 0) {
    std::erase(cells, Text());
    if (layout.separator == ' ' && cells.size() > columns.aligned) {  // The name has spaces.
      if (text.find('"') != Text::npos) return false;
      const auto first = cells.begin() + static_cast<ptrdiff_t>(columns.path);
      const auto last = first + static_cast<ptrdiff_t>(cells.size() - columns.aligned);
      *first = Text(first->begin(), last->end());
      cells.erase(first + 1, last + 1);
    }
    if (cells.size() != columns.aligned) return false;
  }
  const auto cell = [&](size_t column) { return column < cells.size() ? cells[column] : Text(); };
  line_.labels.clear();
  for (const size_t column : columns.labels) {
    const std::optional<double> label = typed_number(cell(column), layout.mark);
    if (!label) return false;
    line_.labels.push_back(*label);
  }
  line_.name = cell(columns.path);
  const Text key = columns.key ? cell(*columns.key) : Text();
  if (layout.is_map) {
    set_key(line_, key);
  } else {
    line_.id = whole_number(key, layout.mark);
    line_.key = {};
  }
  return (layout.is_map || line_.id) && !line_.name.empty() && !is_plain_number(line_.name);
}

bool has_extension(Text text) {
  constexpr size_t kLongest = 5;
  const size_t dot = text.rfind('.');
  if (dot == Text::npos) return false;
  text.remove_prefix(dot + 1);
  return !text.empty() && text.size() <= kLongest && is_letter(text[0]) &&
         std::ranges::all_of(text, [](char c) { return is_letter(c) || is_digit(c); });
}

std::string bare_word(Text text) {
  std::string word;
  for (const char c : text) {
    if (is_letter(c)) word += static_cast<char>(c | 0x20);
    if (is_digit(c) || (c & 0x80) != 0) word += c;
  }
  return word;
}

}  // namespace safeio::folder
