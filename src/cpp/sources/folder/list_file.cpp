#include "sources/folder/list_file.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "io/line_reader.h"
#include "io/sniff.h"

namespace safeio::folder {
namespace {

using Text = std::string_view;

constexpr Text kBlanks = " \t";
constexpr Text kLstForm = "an id, labels and a path", kMapForm = "a path and a label";
constexpr int kSurveyedLines = 1000;

/// Spreadsheets put quotes round their cells.
Text unquote(Text text) {
  const bool quoted = text.size() > 2 && text.front() == '"' && text.back() == '"';
  return quoted ? text.substr(1, text.size() - 2) : text;
}

template <class T>
std::optional<T> parse(Text text) {
  text = unquote(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Also takes "3.000000".
std::optional<int64_t> parse_id(Text text) {
  if (const auto whole = parse<int64_t>(text)) return whole;
  const double value = parse<double>(text).value_or(0.5);
  if (value != std::trunc(value) || std::abs(value) >= 0x1p53) return std::nullopt;
  return static_cast<int64_t>(value);
}

/// Removes the first field from `text`, and returns it.
Text take(Text& text, Text separators) {
  const size_t end = std::min(text.find_first_of(separators), text.size());
  const Text field = trim(text.substr(0, end));
  text = trim(text.substr(end));
  return field;
}

struct Line {
  Text name, key;
  std::optional<int64_t> id;
  std::vector<double> labels;
  bool name_after_space = false;  ///< If so, a number at its start would pass for a label.
};

bool split_lst(Text text, Line& line) {
  line.id = parse_id(take(text, kBlanks));
  line.labels.clear();
  for (Text rest = text; !rest.empty(); text = rest) {
    // What follows the last tab is the name, even if it starts with a number.
    const bool last_column = !line.labels.empty() && text.data()[-1] == '\t';
    if (last_column && text.find('\t') == Text::npos) break;
    const std::optional<double> label = parse<double>(take(rest, kBlanks));
    if (!label) break;
    line.labels.push_back(*label);
  }
  if (!line.id || line.labels.empty() || text.empty()) return false;
  line.name = text;
  line.name_after_space = text.data()[-1] != '\t';
  return text.find('\t') == Text::npos && !parse<double>(text);
}

bool split_map(Text text, Line& line) {
  Text label;
  line.key = {};
  if (text.find('\t') == Text::npos) {
    const size_t gap = text.rfind(' ');
    if (gap == Text::npos) return false;
    line.name = trim(text.substr(0, gap));
    label = text.substr(gap + 1);
  } else {
    line.name = take(text, "\t");
    label = take(text, "\t");
    if (!text.empty()) {
      line.key = unquote(std::exchange(line.name, label));
      label = take(text, "\t");
    }
  }
  line.id = parse<int64_t>(line.key);
  if (line.id) line.key = {};
  const std::optional<double> value = parse<double>(label);
  line.labels.assign(1, value.value_or(0));
  return value && !parse<double>(line.name);
}

/// Whether a line that isn't an entry names the columns: it has no number, and no file name.
bool is_header(Text text) {
  if (text.find_first_of("./\\") != Text::npos) return false;
  while (!text.empty()) {
    if (parse<double>(take(text, kBlanks))) return false;
  }
  return true;
}

struct Layout {
  bool is_map = false;
  size_t usual_labels = 0;
};

/// Goes by what most of the first lines are, so that a damaged one decides nothing.
Layout survey(const std::string& path, const Limits& limits) {
  LineReader lines(path, limits);
  Line line;
  int lst = 0, map = 0;
  std::map<size_t, int> widths{{0, 0}};
  for (int i = 0; i < kSurveyedLines; ++i) {
    const std::optional<Text> text = lines.next();
    if (!text) break;
    if (const Bytes start{reinterpret_cast<const uint8_t*>(text->data()), text->size()};
        i == 0 && identify(start) != Content::Unknown && !split_lst(*text, line) &&
        !split_map(*text, line)) {
      throw Error(ErrorKind::Format, cat("expected a list of images, but found ", describe(start)))
          .at({.path = path});
    }
    if (split_lst(*text, line)) {
      ++lst;
      ++widths[line.labels.size()];
    } else if (split_map(*text, line)) {
      ++map;
    }
  }
  const auto by_count = [](const auto& width) { return width.second; };
  return {map > lst, std::ranges::max_element(widths, {}, by_count)->first};
}

Error unreadable(Text text, Text form) {
  return {ErrorKind::Format, cat("expected ", form, ", but found ", quote(text)),
          "separate the columns with tabs, and write each label as a plain number"};
}

/// The name as this system spells it.
std::string file_name(Text name, const ImageList& list) {
  std::string spelled(unquote(name));
  std::ranges::replace(spelled, '\\', '/');
  if (spelled.find('\0') != Text::npos) {
    throw Error(ErrorKind::Format, cat("the path ", quote(name), " holds a zero byte"));
  }
  if (!list.is_map) return spelled;
  if (spelled.find(".zip@/") != Text::npos) {
    throw Error(ErrorKind::Format,
                cat("images inside zip archives are not supported: ", quote(name)),
                "unpack the archive, and list the files themselves");
  }
  if (spelled.starts_with(".../")) spelled.replace(0, 4, list.path, 0, list.path.rfind('/') + 1);
  return spelled;
}

void refuse_repeated_ids(const ImageList& list) {
  std::vector<std::pair<int64_t, int64_t>> ids;  // With their line numbers.
  for (int64_t position = 0; position < list.size(); ++position) {
    const ImageList::Row row = list[position];
    if (!row.labels.empty()) ids.emplace_back(row.id, row.lineno);
  }
  std::ranges::sort(ids);
  const auto id_of = [](const auto& pair) { return pair.first; };
  const auto repeat = std::ranges::adjacent_find(ids, {}, id_of);
  if (repeat == ids.end()) return;
  const auto [id, first_line] = *repeat;
  const int64_t lineno = std::next(repeat)->second;
  const auto same_id = [](const auto& one, const auto& other) { return one.first == other.first; };
  const auto distinct = std::unique(ids.begin(), ids.end(), same_id) - ids.begin();
  throw Error(ErrorKind::Format,
              cat("the id ", id, " is already on line ", first_line, ": the list has ",
                  with_commas(ids.size()), " images but ", with_commas(distinct), " different ids"),
              "give each line its own id, in the first column")
      .at({.path = list.path, .key = id, .lineno = lineno});
}

}  // namespace

ImageList read_list(const std::string& path, const Limits& limits) {
  const Layout layout = survey(path, limits);
  ImageList list;
  list.path = path;
  list.is_map = layout.is_map;
  LineReader lines(path, limits);
  Line line;
  std::string header;
  while (const std::optional<Text> text = lines.next()) {
    try {
      if (!(list.is_map ? split_map(*text, line) : split_lst(*text, line))) {
        if (list.size() == 0 && is_header(*text)) header = *text;
        if (*text == header || text->starts_with('#')) continue;
        if (list.is_map) throw unreadable(*text, kMapForm);
        if (layout.usual_labels > 0) throw unreadable(*text, kLstForm);
        throw unreadable(*text, cat(kLstForm, " (a .lst), or ", kMapForm, " (a map file)"));
      }
      if (!list.is_map && line.name_after_space && line.labels.size() != layout.usual_labels) {
        throw Error(ErrorKind::Format,
                    cat("cannot tell where the labels end and the path starts in ", quote(*text),
                        ": it seems to have ", line.labels.size(), ", but other lines have ",
                        layout.usual_labels),
                    "put a tab before the path");
      }
      list.add({file_name(line.name, list), line.labels, line.id.value_or(list.size()),
                lines.lineno(), line.key});
    } catch (Error& error) {
      list.add_damaged(error.at(lines.location()));
      // Stops early on a large file of another kind, since errors take memory.
      if (list.size() >= kSurveyedLines && 2 * std::ssize(list.damage()) > list.size()) break;
    }
  }
  if (list.size() == 0) {
    throw Error(ErrorKind::Format,
                header.empty() ? "the list is empty" : cat("the list holds only ", quote(header)))
        .at({.path = path});
  }
  if (2 * std::ssize(list.damage()) > list.size()) throw Error(list.damage().begin()->second);
  if (!list.is_map) refuse_repeated_ids(list);
  return list;
}

}  // namespace safeio::folder
