#include "sources/folder/list_survey.h"

#include <algorithm>
#include <map>
#include <span>

#include "io/line_reader.h"
#include "io/sniff.h"
#include "sources/folder/list_header.h"

namespace safeio::folder {
namespace {

using Text = std::string_view;

constexpr Text kSeparators = ";,|";

struct Surveyed {
  std::string text;
  int64_t lineno = 0;
  Row cells;
};
using Lines = std::span<const Surveyed>;

bool is_typed_number(Text cell) {
  return typed_number(cell, DecimalMark::Point) || typed_number(cell, DecimalMark::Comma);
}

bool has_tab(const Surveyed& line) { return trim(line.text).find('\t') != Text::npos; }
bool is_comment(const Surveyed& line) { return is_filler(trim(line.text)); }
size_t filled(const auto& cells) { return cells.size() - std::ranges::count(cells, Text()); }

/// The name on a line that is an entry of either kind, in the format's own order.
std::optional<std::string> entry_name(Text text, Layout layout) {
  LineParser parser;
  for (const bool is_map : {false, true}) {
    layout.is_map = is_map;
    if (const Line* line = parser.parse(text, layout)) return std::string(line->name);
  }
  return std::nullopt;
}

std::vector<Surveyed> first_lines(const std::string& path, const Limits& limits) {
  constexpr size_t kMostBytes = 1 << 20, kLongest = 8 << 20;
  LineReader reader(path, limits);
  std::vector<Surveyed> lines;
  for (size_t bytes = 0; lines.size() < kSurveyedLines && bytes < kMostBytes;) {
    const std::optional<Text> text = reader.next();
    if (!text) break;
    const Bytes start = as_bytes(*text);
    if (lines.empty() && identify(start) != Content::Unknown && !entry_name(*text, {})) {
      throw Error(ErrorKind::Format, cat("expected a list of images, but found ", describe(start)))
          .at({.path = path});
    }
    if (text->size() <= kLongest) lines.push_back({std::string(reader.whole()), reader.lineno()});
    bytes += text->size();
  }
  return lines;
}

/// Whether what passes for a name, if only blanks separate, is cells with other separators.
bool spans_cells(Text name) {
  for (size_t at = 0; (at = name.find_first_of(kSeparators, at)) != Text::npos; ++at) {
    Text cell = name.substr(0, at);
    if (cell.ends_with('"')) cell.remove_suffix(1);
    if (at + 1 == name.size() || has_extension(cell.substr(at - std::min<size_t>(at, 8))))
      return true;
  }
  return false;
}

/// The way of separating that suits most lines. Of equals, the formats' own wins.
Layout find_separator(Lines lines) {
  Cells cells;
  const auto suits = [&](const Layout& layout, const Surveyed& line) {
    if (is_comment(line) || has_tab(line)) return !is_comment(line) && layout.separator == '\t';
    if (layout.separator == '\t' || layout.one_column) {
      const std::optional<std::string> name = entry_name(line.text, layout);
      return name && !spans_cells(*name);
    }
    const std::vector<Text>& row = cells.split(line.text, layout.separator);
    const size_t numbers = std::ranges::count_if(row, is_typed_number);
    return filled(row) > std::max<size_t>(numbers, 1) &&
           (numbers > 0 || std::ranges::any_of(row, has_extension));
  };
  Layout best;
  ptrdiff_t most = 0;
  for (const Layout& layout :
       {Layout{}, Layout{';'}, Layout{','}, Layout{'|'}, Layout{',', true}, Layout{';', true}}) {
    const auto count =
        std::ranges::count_if(lines, [&](auto& line) { return suits(layout, line); });
    if (count > most) std::tie(best, most) = std::pair(layout, count);
    if (most == std::ssize(lines)) break;
  }
  const bool tabs = 2 * std::ranges::count_if(lines, has_tab) >= most;
  if (best.separator == '\t' && !tabs) best.separator = ' ';
  return best;
}

/// A comma is the mark only if every number bears that out, since "1,5" may also be two labels.
DecimalMark find_mark(Lines lines, char separator) {
  size_t commas = 0;
  bool lists = false;
  for (const Surveyed& line : lines) {
    if (is_comment(line)) continue;
    for (const Text cell : line.cells) {
      const bool point = typed_number(cell, DecimalMark::Point).has_value();
      const bool comma = typed_number(cell, DecimalMark::Comma).has_value();
      if (point && !comma) return DecimalMark::Point;
      commas += comma && !point ? 1 : 0;
      lists =
          lists || (!comma && !cell.empty() && cell.find_first_not_of("0123456789,") == Text::npos);
    }
  }
  const size_t enough = separator == ';' || lines.size() == 1 ? 1 : 2;
  return commas >= enough && !lists ? DecimalMark::Comma : DecimalMark::Unknown;
}

/// The line that names the columns, among those above the first that has data, or else the end.
Lines::iterator find_header(Lines lines, const Survey& survey) {
  const auto has_number = [](const Surveyed& line) {
    return std::ranges::any_of(line.cells, is_typed_number);
  };
  const auto data = std::ranges::find_if(lines, [&](const Surveyed& line) {
    if (trim(line.text).starts_with('#') && !is_remark(trim(line.text))) return true;
    return !is_comment(line) && has_number(line) &&
           (!survey.extensions || mentions_file(line.text));
  });
  const auto as_long = [&](const Surveyed& line) {
    return std::any_of(data, lines.end(),
                       [&](const Surveyed& row) { return row.cells.size() == line.cells.size(); });
  };
  auto best = lines.end();
  ptrdiff_t most = 0;
  for (auto line = lines.begin(); line != data; ++line) {
    const ptrdiff_t known = std::ranges::count_if(line->cells, is_column_name);
    const bool spaced = survey.layout.separator == ' ';
    const bool doubtful = spaced || is_comment(*line) || mentions_file(line->text);
    if (filled(line->cells) < 2 || has_number(*line) || (spaced && !as_long(*line))) continue;
    const ptrdiff_t score = doubtful && known < 2 ? 0 : 2 * known + (as_long(*line) ? 1 : 0);
    if (score > most) std::tie(best, most) = std::pair(line, score);
  }
  return best;
}

/// Whether a line above the first entry is a title, units or the like, and no damaged entry.
bool is_heading(const Surveyed& line, Survey& survey) {
  const Text text = trim(line.text);
  const std::optional<std::string> name = entry_name(line.text, survey.layout);
  if (is_comment(line)) return true;
  if (text.starts_with('#') && !name) return is_remark(text);
  if (text.starts_with('"') && text.find('"', 1) == Text::npos) return false;
  const size_t numbers = std::ranges::count_if(line.cells, is_typed_number);
  if (numbers == 0 && !name && text.find_first_of("./\\") == Text::npos) return true;
  if (!survey.extensions || mentions_file(text) || numbers == filled(line.cells)) return false;
  const bool spaced = survey.layout.separator == ' ';
  if (!name) return numbers == 0 || (spaced && !is_typed_number(line.cells[0]));
  const bool prose =
      filled(line.cells) == 1 || name->ends_with(':') || (spaced && name->find(' ') != Text::npos);
  if (!prose || name->find_first_of("/\\") != Text::npos) return false;
  survey.notices.push_back({"title", cat("line ", line.lineno, ", ", quote(text),
                                         ", is taken for a title, and not for an image")});
  return true;
}

/// Tells a .lst from a map file. Returns whether most lines are entries.
bool find_kind(Lines lines, Survey& survey) {
  LineParser parser;
  Layout as_map = survey.layout;
  as_map.is_map = true;
  ptrdiff_t lst = 0, map = 0;
  std::map<size_t, int> widths{{0, 0}};
  for (const Surveyed& line : lines) {
    if (const Line* entry = parser.parse(line.text, survey.layout)) {
      ++lst;
      ++widths[entry->labels.size()];
    } else if (parser.parse(line.text, as_map) != nullptr) {
      ++map;
    }
  }
  const auto by_count = [](const auto& width) { return width.second; };
  survey.layout.is_map = map > lst;
  survey.usual_labels = std::ranges::max_element(widths, {}, by_count)->first;
  return 2 * std::max(lst, map) >= std::ssize(lines);
}

}  // namespace

bool mentions_file(Text text) {
  for (size_t dot = 0; (dot = text.find('.', dot)) != Text::npos; ++dot) {
    if (has_extension(text.substr(dot, 2))) return true;
  }
  return false;
}

Survey survey_list(const std::string& path, const Limits& limits, int64_t label_width) {
  std::vector<Surveyed> lines = first_lines(path, limits);
  Survey survey{find_separator(lines)};
  Layout& layout = survey.layout;
  Cells cells;
  ptrdiff_t files = 0, others = 0;
  for (Surveyed& line : lines) {
    const Text text = trim(line.text).starts_with("# ") ? trim(line.text).substr(2) : line.text;
    const std::vector<Text>& row = cells.split(text, layout.separator);
    line.cells.assign(row.begin(), row.end());
    // R quotes its header, and gives the rows' own names no column in it.
    if (layout.separator == ' ' && &line == lines.data() && text.starts_with('"') &&
        lines.back().text.starts_with('"') && !mentions_file(text) &&
        cells.split(lines.back().text, ' ').size() == line.cells.size() + 1) {
      line.cells.insert(line.cells.begin(), "");
    }
    if (is_comment(line)) continue;
    files += mentions_file(text) ? 1 : 0;
    others += !mentions_file(text) && std::ranges::any_of(line.cells, is_typed_number) ? 1 : 0;
  }
  survey.extensions = files > 0 && files >= others;

  Excerpt excerpt{.label_width = label_width};
  const Lines all = lines;
  const auto header = find_header(all, survey);
  auto first = header == all.end() ? all.begin() : header + 1;
  while (first != all.end() && is_heading(*first, survey)) ++first;
  for (const Surveyed& line : Lines(all.begin(), first)) {
    survey.headings.emplace(trim(line.text));
    survey.first_line = line.lineno + 1;
  }
  std::vector<Surveyed> entries;
  std::remove_copy_if(first, all.end(), std::back_inserter(entries), is_comment);
  const auto plain = [&](const Surveyed& line) {
    return entry_name(line.text, layout).has_value();
  };
  const DecimalMark mark = find_mark(entries, layout.separator);
  // If every line reads as it is, a "1,2" is a name.
  const bool needless = mark == DecimalMark::Comma && std::ranges::all_of(entries, plain);
  if (layout.separator != ' ' && !needless) layout.mark = mark;
  if (layout.mark == DecimalMark::Comma && layout.separator != ';') {
    survey.notices.push_back({"commas",
                              "a comma in a number is taken for the decimal mark; if it "
                              "separates labels, give each label its own column"});
  }
  excerpt.fits = find_kind(entries, survey);
  for (Surveyed& line : entries) excerpt.rows.push_back(std::move(line.cells));
  if (header != all.end()) excerpt.header = header->cells;
  try {
    find_columns(std::move(excerpt), layout, survey.notices);
  } catch (Error& error) {
    error.at({.path = path, .lineno = header->lineno});
    throw;
  }
  for (Notice& notice : survey.notices) notice.message = cat("in ", path, ", ", notice.message);
  return survey;
}

}  // namespace safeio::folder
