#include "io/line_reader.h"

#include <algorithm>
#include <array>

#include "base/interrupt.h"
#include "io/sniff.h"
#include "storage/remote.h"

namespace safeio {
namespace {

/// Throws if the file is something other than text.
std::string first_bytes(const File& file) {
  std::array<uint8_t, 1024> head{};
  const Bytes start{head.data(), file.read_some(0, head.data(), head.size())};
  const std::string_view text = as_text(start);
  if (!is_utf16(text) && text.find('\0') != std::string_view::npos) {
    throw Error(ErrorKind::Format, cat("expected lines of text, but found ", describe(start)))
        .at({.path = file.path()});
  }
  return std::string(text);
}

}  // namespace

LineReader::LineReader(const std::string& path, const Limits& limits)
    : file_(path), longest_(limits.line_bytes), decoder_(first_bytes(file_)) {}

bool LineReader::refill() {
  poll_interrupt();
  text_.erase(0, start_);
  start_ = 0;
  std::array<char, 1 << 16> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const Scanning scanning(file_);
  size_t count = file_.read_some(offset_, block.data(), block.size());
  if (count == 0) return false;
  count = decoder_.decode({block.data(), count}, text_);
  if (count == 0) {
    throw Error(ErrorKind::Format, "the UTF-16 text is damaged or cut short")
        .at({.path = file_.path(), .offset = offset_, .lineno = lineno_ + 1});
  }
  offset_ += count;
  return true;
}

std::optional<std::string_view> LineReader::next() {
  for (;;) {
    size_t length = 0;
    for (;;) {
      const auto begin = text_.begin() + static_cast<ptrdiff_t>(start_);
      const auto end = std::find_if(begin + static_cast<ptrdiff_t>(length), text_.end(),
                                    [](char c) { return c == '\n' || c == '\r'; });
      length = static_cast<size_t>(end - begin);
      if (length > longest_) {
        try {
          throw_past_limit(cat("a line has ", with_commas(length), " bytes or more"), "line_bytes",
                           longest_);
        } catch (Error& error) {
          error.at({.path = file_.path(), .lineno = lineno_ + 1});
          throw;
        }
      }
      if (end != text_.end() || !refill()) break;
    }
    if (start_ == text_.size()) return std::nullopt;

    std::string_view line(text_.data() + start_, length);
    const char ending = text_[start_ + length];  // The string's own NUL on an unterminated line.
    start_ = std::min(start_ + length + 1, text_.size());
    const bool second_half_of_crlf = after_cr_ && length == 0 && ending == '\n';
    after_cr_ = ending == '\r';
    if (second_half_of_crlf) continue;
    ++lineno_;
    whole_ = unmarked(line);
    line = trim(whole_);
    if (!line.empty()) return line;
  }
}

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace safeio
