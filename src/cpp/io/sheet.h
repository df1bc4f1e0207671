#pragma once

// What spreadsheets, data frames and chats do to the lines of a list.

#include <string>
#include <string_view>
#include <vector>

namespace safeio {

/// Splits lines into cells, with RFC 4180's quotes. A cell cannot span lines.
class Cells {
 public:
  /// Without blanks round each cell, and without empty cells at the end. A space as `separator`
  /// stands for any number of them. Valid until the next call, while `line` is.
  std::vector<std::string_view>& split(std::string_view line, char separator);

 private:
  std::string_view take_quoted(std::string_view& line, char separator);

  std::vector<std::string_view> cells_;
  std::string unescaped_;
};

/// Whether text starts with '#', and not with an error that a sheet has in place of a value, such
/// as #N/A or #DIV/0!.
bool is_remark(std::string_view text);

/// Whether a trimmed line holds no data in any list: an empty row, a comment that starts with
/// "# ", a code fence, or Excel's "sep=;".
bool is_filler(std::string_view line);

}  // namespace safeio
