#pragma once

#include <optional>
#include <string_view>

#include "base/limits.h"
#include "storage/file.h"

namespace safeio::ctf {

/// Streams a file's lines with their byte offsets, which `LineReader` cannot give. A line past the
/// limit comes cut short, and is left for the parser to refuse.
class Lines {
 public:
  /// Throws if the file is something other than text.
  Lines(const File& file, const Limits& limits);

  /// The next line, without its ending or a byte order mark. Valid until the next call.
  std::optional<std::string_view> next();

  [[nodiscard]] uint64_t offset() const { return offset_; }  ///< Of the last line returned.
  [[nodiscard]] int64_t lineno() const { return lineno_; }
  [[nodiscard]] char newline() const { return newline_; }  ///< LF, or CR in a file with no LF.

 private:
  FileWindow window_;
  uint64_t size_, longest_;
  uint64_t offset_ = 0, next_ = 0;
  int64_t lineno_ = 0;
  char newline_ = '\n';
  bool inside_long_line_ = false;
};

}  // namespace safeio::ctf
