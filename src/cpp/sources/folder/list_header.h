#pragma once

#include "errors/error.h"
#include "sources/folder/list_line.h"

namespace safeio::folder {

using Row = std::vector<std::string>;

inline constexpr std::string_view kTableHint =
    "safeio.TableSource reads any table, also one whose labels are names";

/// Whether a header's cell names a column of paths, keys or labels.
bool is_column_name(std::string_view cell);

/// A list's first rows, and what they are if the format's own order is taken for granted.
struct Excerpt {
  Row header;  ///< Empty if there is none.
  std::vector<Row> rows;
  bool fits = false;        ///< Whether most rows are entries in that order.
  int64_t label_width = 0;  ///< What the user asked for, or 0.
};

/// Sets `layout.columns` if the header or the cells show another order than the format's own.
/// Throws a FormatError if the labels cannot be told.
void find_columns(Excerpt excerpt, Layout& layout, std::vector<Notice>& notices);

}  // namespace safeio::folder
