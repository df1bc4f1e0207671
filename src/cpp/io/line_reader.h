#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/limits.h"
#include "io/text.h"
#include "storage/file.h"

namespace safeio {

/// Streams the lines of a list or index file as UTF-8, however it was saved: with LF, CRLF or CR,
/// with or without a last line break or a BOM, or as UTF-16 with a BOM.
class LineReader {
 public:
  LineReader(const std::string& path, const Limits& limits);

  /// The next line that isn't blank, without blanks at either end. Valid until the next call.
  std::optional<std::string_view> next();

  /// The last line returned, with the blanks at its ends, which may mark empty cells.
  [[nodiscard]] std::string_view whole() const { return whole_; }

  /// The number of the last line returned, from 1.
  [[nodiscard]] int64_t lineno() const { return lineno_; }
  [[nodiscard]] Location location() const { return {.path = file_.path(), .lineno = lineno_}; }

 private:
  bool refill();

  File file_;
  uint64_t longest_;
  uint64_t offset_ = 0;
  TextDecoder decoder_;
  std::string text_;
  std::string_view whole_;
  size_t start_ = 0;
  int64_t lineno_ = 0;
  bool after_cr_ = false;
};

/// `text` without spaces and tabs at either end.
std::string_view trim(std::string_view text);

}  // namespace safeio
