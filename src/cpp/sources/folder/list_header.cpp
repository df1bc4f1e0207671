#include "sources/folder/list_header.h"

#include <algorithm>
#include <tuple>

namespace safeio::folder {
namespace {

using Text = std::string_view;
using Numbers = std::vector<size_t>;

/// The first three name labels, from the surest down.
enum class Meaning { Label, Target, Class, Path, Key, NoLabel, Unknown };

bool among(Text word, std::initializer_list<Text> words) {
  return std::ranges::find(words, word) != words.end();
}

Meaning meaning_of(Text cell) {
  std::string word = bare_word(cell);
  word.resize(word.find_last_not_of("0123456789") + 1);
  const auto starts = [&](std::initializer_list<Text> stems, std::initializer_list<Text> ends) {
    return std::ranges::any_of(stems, [&](Text stem) {
      return word.starts_with(stem) && among(Text(word).substr(stem.size()), ends);
    });
  };
  const std::initializer_list<Text> numbered{"", "s", "id", "idx", "index", "no", "number"};
  if (starts({"label", "classlabel"}, numbered)) return Meaning::Label;
  if (starts({"target"}, numbered)) return Meaning::Target;
  if (starts({"class", "category"}, numbered)) return Meaning::Class;
  if (starts({"path", "file", "image", "imagefile", "img", "photo"}, {"", "name", "path"})) {
    return Meaning::Path;
  }
  if (among(word, {"id", "key", "idx", "index", "unnamed", "imageid"})) return Meaning::Key;
  if (among(word, {"width", "height", "size", "fold", "kfold", "split"})) return Meaning::NoLabel;
  return Meaning::Unknown;
}

size_t filled(const Row& row) { return row.size() - std::ranges::count(row, ""); }

/// Drops the empty cells of a list that is lined up with several tabs or spaces.
bool close_gaps(Excerpt& excerpt, char separator) {
  const size_t count = filled(excerpt.header);
  const auto full = [&](const Row& row) { return filled(row) == count; };
  const auto shifted = [&](const Row& row) { return row.size() != excerpt.header.size(); };
  if (count == 0) return false;
  if (separator == ' ') {
    std::erase_if(excerpt.rows, shifted);  // Their names have spaces.
    return true;
  }
  if (separator != '\t' || !std::ranges::all_of(excerpt.rows, full) ||
      std::ranges::none_of(excerpt.rows, shifted)) {
    return false;
  }
  std::erase(excerpt.header, "");
  for (Row& row : excerpt.rows) std::erase(row, "");
  return true;
}

class Table {
 public:
  Table(const Excerpt& excerpt, DecimalMark mark) : names_(excerpt.header) {
    for (const Row& row : excerpt.rows) {
      tallies_.resize(std::max(tallies_.size(), row.size()));
      for (size_t column = 0; column < row.size(); ++column) {
        const Text cell = row[column];
        const bool number = typed_number(cell, mark) || whole_number(cell);
        tallies_[column].numbers += number ? 1 : 0;
        tallies_[column].words += number || cell.empty() ? 0 : 1;
        tallies_[column].files += has_extension(cell) ? 1 : 0;
      }
    }
    tallies_.resize(std::max({tallies_.size(), names_.size(), size_t{1}}));
    const auto as_path = [&](size_t column) {
      const Tally& tally = tallies_[column];
      return std::tuple(tally.words > tally.numbers, 2 * tally.files > tally.words,
                        meaning(column) == Meaning::Path, meaning(column) != Meaning::Key,
                        excerpt.fits && column == 1);
    };
    for (size_t column = 1; column < tallies_.size(); ++column) {
      if (as_path(column) > as_path(path)) path = column;
    }
    // R writes no name above its rows' names.
    const bool unnamed = path > 0 && names_.size() + 1 == tallies_.size();
    if (unnamed && meaning(path - 1) == Meaning::Path) names_.insert(names_.begin(), "");
  }

  [[nodiscard]] Text name(size_t column) const {
    return column < names_.size() ? Text(names_[column]) : Text();
  }
  [[nodiscard]] Meaning meaning(size_t column) const { return meaning_of(name(column)); }
  [[nodiscard]] bool numeric(size_t column) const {
    return tallies_[column].numbers > tallies_[column].words;
  }

  /// The columns other than the path's that `wanted` takes, but for wholly empty ones.
  [[nodiscard]] Numbers where(const auto& wanted) const {
    Numbers found;
    for (size_t column = 0; column < tallies_.size(); ++column) {
      const bool used = tallies_[column].numbers + tallies_[column].words > 0;
      if (column != path && (used || !name(column).empty()) && wanted(column)) {
        found.push_back(column);
      }
    }
    return found;
  }

  /// The columns of numbers that have the surest name for labels.
  [[nodiscard]] Numbers named_labels() const {
    for (const Meaning wanted : {Meaning::Label, Meaning::Target, Meaning::Class}) {
      Numbers found = where([&](size_t at) { return meaning(at) == wanted && numeric(at); });
      if (!found.empty()) return found;
    }
    return {};
  }

  [[nodiscard]] std::string listed(const Numbers& columns) const {
    constexpr size_t kMost = 8;
    std::string text;
    for (size_t i = 0; i < std::min(columns.size(), kMost); ++i) {
      const Text own = name(columns[i]);
      text += cat(i == 0 ? "" : ", ", own.empty() ? cat("column ", columns[i] + 1) : quote(own));
    }
    return columns.size() > kMost ? text + " and more" : text;
  }

  size_t path = 0;

 private:
  struct Tally {
    size_t numbers = 0, words = 0, files = 0;
  };

  Row names_;
  std::vector<Tally> tallies_;
};

Notice doubtful_labels(const Table& table, const Numbers& labels) {
  return {"columns", cat("the labels are taken from ", table.listed(labels),
                         "; to choose, name one column 'label' in the header")};
}

/// In a .lst, all that lies between the id and the path is a label, unless the header calls only
/// some of it so. Returns whether it does.
bool narrows_lst(const Table& table, const Excerpt& excerpt, std::vector<Notice>& notices) {
  const auto as_header = [&](const Row& row) { return row.size() == excerpt.header.size(); };
  if (2 * std::ranges::count_if(excerpt.rows, as_header) <= std::ssize(excerpt.rows)) return false;
  const Numbers all = table.where([](size_t at) { return at > 0; });
  const Numbers named = table.named_labels();
  if (named == all || std::ssize(all) == excerpt.label_width) return false;
  if (!named.empty() && table.meaning(named[0]) == Meaning::Label) {
    notices.push_back(
        {"columns",
         cat("of the columns ", table.listed(all), ", the labels are only ", table.listed(named),
             "; to keep all, pass label_width=", all.size(), " or remove the header")});
    return true;
  }
  const auto no_label = [&](size_t at) { return table.meaning(at) == Meaning::NoLabel; };
  if (!named.empty() || std::ranges::any_of(all, no_label)) {
    notices.push_back(doubtful_labels(table, all));
  }
  return false;
}

/// For a header that names no column of numbers as the labels'.
Numbers unnamed_labels(const Table& table, bool fits, std::vector<Notice>& notices) {
  const Numbers names = table.where([&](size_t at) { return table.meaning(at) <= Meaning::Class; });
  if (!names.empty()) {
    throw Error(ErrorKind::Format, cat("the column ", table.listed(names), " holds no numbers"),
                std::string(kTableHint));
  }
  const Numbers others = table.where([&](size_t at) {
    const bool key = at == 0 && (table.name(0).empty() || (fits && table.path == 1));
    return !key && table.meaning(at) != Meaning::Key;
  });
  Numbers labels = others;
  std::erase_if(labels, [&](size_t at) { return !table.numeric(at); });
  if (fits && !labels.empty() && labels[0] == table.path + 1) labels.resize(1);
  if (labels.size() != 1) {
    throw Error(ErrorKind::Format,
                others.empty()
                    ? "the header names no column of labels"
                    : cat(labels.empty() ? "there are no numbers for labels in "
                                         : "the header does not say which column has the labels: ",
                          table.listed(labels.empty() ? others : labels)),
                cat("name a column of numbers 'label'; ", kTableHint));
  }
  if (others.size() > 1 || table.meaning(labels[0]) == Meaning::NoLabel) {
    notices.push_back(doubtful_labels(table, labels));
  }
  return labels;
}

}  // namespace

bool is_column_name(Text cell) { return meaning_of(cell) <= Meaning::Key; }

void find_columns(Excerpt excerpt, Layout& layout, std::vector<Notice>& notices) {
  if (excerpt.rows.empty() || layout.one_column || (excerpt.header.empty() && excerpt.fits)) return;
  const size_t rows = excerpt.rows.size();
  const bool aligned = close_gaps(excerpt, layout.separator);
  if (excerpt.fits && !layout.is_map && 2 * excerpt.rows.size() <= rows) return;
  const Table table(excerpt, layout.mark);
  Columns columns{table.path, {}, table.named_labels(), aligned ? excerpt.header.size() : 0};

  if (excerpt.header.empty()) {  // Remarks may follow a path and the one number.
    columns.labels = table.where([&](size_t at) { return table.numeric(at); });
    if (table.path != 0 || table.numeric(0) || columns.labels != Numbers{1} ||
        layout.separator == ' ')
      return;
    layout.is_map = true;
  } else if (excerpt.fits && !layout.is_map && table.meaning(0) > Meaning::Class) {
    if (!narrows_lst(table, excerpt, notices)) return;
    columns.key = 0;
  } else {
    if (columns.labels.empty()) columns.labels = unnamed_labels(table, excerpt.fits, notices);
    const Numbers keys = table.where([&](size_t at) { return table.meaning(at) == Meaning::Key; });
    const bool own_order = excerpt.fits && columns.labels == Numbers{table.path + 1};
    if (own_order && layout.is_map && table.path < 2 && excerpt.header.size() == table.path + 2)
      return;
    if (!keys.empty()) columns.key = keys[0];
    // A map file's key is its first column, whatever that is called.
    const bool keyed_map = own_order && table.path == 1 && layout.separator == '\t';
    const bool row_names = table.name(0).empty() || (excerpt.fits && table.path == 1);
    if (keyed_map || (keys.empty() && row_names && table.path != 0 && columns.labels[0] != 0)) {
      columns.key = 0;
    }
    layout.is_map = true;
  }
  if (aligned && columns.path >= columns.aligned) return;
  layout.columns = std::move(columns);
}

}  // namespace safeio::folder
