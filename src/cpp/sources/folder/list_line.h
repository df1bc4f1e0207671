#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/sheet.h"
#include "io/typed_number.h"

namespace safeio::folder {

/// Which of a row's cells hold what.
struct Columns {
  size_t path = 0;
  std::optional<size_t> key;
  std::vector<size_t> labels;
  size_t aligned = 0;  ///< If not 0: how many cells a row has, with any number of gaps between.
};

/// How the lines of one list are written.
struct Layout {
  char separator = '\t';    ///< Without `columns`, spaces and tabs stand for each other.
  bool one_column = false;  ///< Each line was a spreadsheet's first cell.
  DecimalMark mark = DecimalMark::Unknown;
  bool is_map = false;
  std::optional<Columns> columns;  ///< None if they are in the format's own order.
};

struct Line {
  std::string_view name, key;
  std::optional<int64_t> id;
  std::vector<double> labels;
  bool name_after_space = false;  ///< If so, a number at its start would pass for a label.
};

class LineParser {
 public:
  /// The entry on an untrimmed line, or null. Valid until the next call, while `text` is.
  const Line* parse(std::string_view text, const Layout& layout);

 private:
  bool from_columns(std::string_view text, const Layout& layout, const Columns& columns);
  std::string_view with_tabs(std::string_view text, const Layout& layout);

  Line line_;
  Cells cells_;
  std::string joined_;
};

/// Whether `text` ends as a file's name does: in a dot, a letter and a few more characters.
bool has_extension(std::string_view text);

/// `text` in lower case, without ASCII's spaces and punctuation.
std::string bare_word(std::string_view text);

}  // namespace safeio::folder
