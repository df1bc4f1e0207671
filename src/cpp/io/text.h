#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace safeio {

// All that knows how text is encoded: as UTF-8 or another extension of ASCII, which passes as it
// is, or as UTF-16 with a byte order mark.

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// `line` without a byte order mark. Any line may have one, since files get joined with `cat`.
inline std::string_view unmarked(std::string_view line) {
  return line.substr(line.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

bool is_utf16(std::string_view start);

/// Turns a file's bytes into UTF-8, a block at a time.
class TextDecoder {
 public:
  /// `start` is the file's first bytes, which the first block must have too.
  explicit TextDecoder(std::string_view start);
  ~TextDecoder();
  TextDecoder(const TextDecoder&) = delete;
  TextDecoder& operator=(const TextDecoder&) = delete;

  /// Appends as much of `block` as decodes to `text`, and returns how many bytes that was.
  size_t decode(std::string_view block, std::string& text);

 private:
  iconv_t utf16_ = nullptr;
};

/// A file's first bytes as unmarked UTF-8, as far as they decode.
std::string decode_start(std::string_view start);

}  // namespace safeio
