#include "sources/folder/list_file.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "io/line_reader.h"
#include "sources/folder/list_header.h"
#include "sources/folder/list_survey.h"

namespace safeio::folder {
namespace {

using Text = std::string_view;

constexpr Text kLstForm = "an id, labels and a path", kMapForm = "a path and a label";

/// Whether a line is a sheet's sums, in a list whose files have extensions.
bool is_total(Text text) {
  text.remove_prefix(std::min(text.find_first_not_of("\",;|"), text.size()));
  if (text.empty() || Text("tsg").find(static_cast<char>(text[0] | 0x20)) == Text::npos)
    return false;
  if (mentions_file(text)) return false;
  const std::string word = bare_word(text.substr(0, text.find_first_of("\t,;|0123456789")));
  return text.find_first_of("/\\") == Text::npos &&
         text.find_first_of("\t,;| ") <= text.find_first_of("0123456789") &&
         (word == "total" || word == "totals" || word == "sum" || word == "grandtotal");
}

/// Whether a .lst's line is short of labels because of an empty cell, which later ones would fill.
bool skips_a_label(Text text, const Line& line, const Survey& survey) {
  if (survey.layout.is_map || line.labels.size() >= survey.usual_labels || survey.layout.columns)
    return false;
  Cells cells;
  const std::vector<Text>& row = cells.split(text, '\t');
  if (row.size() != survey.usual_labels + 2) return false;
  return std::ranges::count(std::span(row).first(1 + line.labels.size()), Text()) > 0;
}

Error unreadable(Text text, const Survey& survey) {
  const Layout& layout = survey.layout;
  if (std::ranges::count(text, '"') % 2 != 0) {
    return {ErrorKind::Format, cat("a quote is not closed on its line: ", quote(text)),
            cat("remove the line break from the cell; ", kTableHint)};
  }
  Cells cells;
  for (const Text cell : cells.split(text, layout.separator)) {
    if (layout.mark != DecimalMark::Unknown || typed_number(cell, layout.mark)) continue;
    const std::optional<double> large = typed_number(cell, DecimalMark::Point);
    const std::optional<double> small = typed_number(cell, DecimalMark::Comma);
    if (large && small) {
      return {ErrorKind::Format,
              cat("cannot tell whether ", quote(cell), " is ", *large, " or ", *small),
              "write it as a plain number, with no comma"};
    }
  }
  std::string form(layout.is_map ? kMapForm : kLstForm);
  if (layout.columns) {
    form =
        cat("a path in column ", layout.columns->path + 1, " and a label in column ",
            layout.columns->labels[0] + 1, layout.columns->labels.size() > 1 ? " and others" : "");
  } else if (!layout.is_map && survey.usual_labels == 0) {
    return {ErrorKind::Format,
            cat("expected ", kLstForm, " (a .lst), or ", kMapForm, " (a map file), but found ",
                quote(text)),
            cat("write each label as a plain number; for other columns, add a header that names "
                "one 'label'; ",
                kTableHint)};
  }
  return {ErrorKind::Format, cat("expected ", form, ", but found ", quote(text)),
          "fill every column, and write each label as a plain number"};
}

/// The name as this system spells it.
std::string file_name(Text name, const ImageList& list) {
  std::string spelled(name);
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

ImageList read_list(const std::string& path, const Limits& limits, int64_t label_width,
                    int64_t first_line) {
  const Survey survey = survey_list(path, limits, label_width);
  ImageList list;
  list.path = path;
  list.is_map = survey.layout.is_map;
  list.notices = survey.notices;
  first_line = std::max(first_line, survey.first_line);
  LineReader lines(path, limits);
  LineParser parser;
  while (const std::optional<Text> text = lines.next()) {
    if (lines.lineno() < first_line || is_filler(*text)) continue;
    const Line* line = parser.parse(lines.whole(), survey.layout);
    if (line == nullptr || !has_extension(line->name)) {
      if (survey.headings.contains(*text) || (survey.extensions && is_total(*text))) continue;
    }
    if (line == nullptr && is_remark(*text)) continue;
    try {
      if (line == nullptr || skips_a_label(*text, *line, survey)) throw unreadable(*text, survey);
      if (line->name_after_space && line->labels.size() != survey.usual_labels) {
        throw Error(ErrorKind::Format,
                    cat("cannot tell where the labels end and the path starts in ", quote(*text),
                        ": it seems to have ", line->labels.size(), ", but other lines have ",
                        survey.usual_labels),
                    "put a tab before the path");
      }
      list.add({file_name(line->name, list), line->labels, line->id.value_or(list.size()),
                lines.lineno(), line->key});
    } catch (Error& error) {
      list.add_damaged(error.at(lines.location()));
      // Stops early on a large file of another kind, since errors take memory.
      if (list.size() >= kSurveyedLines && 2 * std::ssize(list.damage()) > list.size()) break;
    }
  }
  if (list.size() == 0) {
    throw Error(ErrorKind::Format, survey.headings.empty() ? "the list is empty"
                                                           : cat("the list holds only ",
                                                                 quote(*survey.headings.begin())))
        .at({.path = path});
  }
  if (2 * std::ssize(list.damage()) > list.size()) throw Error(list.damage().begin()->second);
  if (!list.is_map) refuse_repeated_ids(list);
  return list;
}

}  // namespace safeio::folder
