#include "sources/ctf/lines.h"

#include "io/sniff.h"
#include "io/text.h"

namespace safeio::ctf {
namespace {

constexpr size_t kBlock = 64 << 10;
constexpr size_t kNone = std::string_view::npos;

}  // namespace

Lines::Lines(const File& file, const Limits& limits)
    : window_(file), size_(file.size()), longest_(limits.line_bytes) {
  const Bytes start = window_.at(0, kBlock);
  const std::string_view text = as_text(start);
  if (is_utf16(text)) {
    throw Error(ErrorKind::Format, "the file is UTF-16, which CNTK's text format does not allow",
                "save it as UTF-8")
        .at({.path = file.path()});
  }
  // A signature may turn up by chance in a line of samples, or a tag in a comment.
  const bool binary = text.substr(0, 16).find('\0') != kNone;
  if ((binary || text.find('|') == kNone) && identify(start) != Content::Unknown) {
    throw Error(ErrorKind::Format, cat("expected CNTK's text format, but found ", describe(start)))
        .at({.path = file.path()});
  }
  if (text.find('\n') == kNone && text.find('\r') < text.size() - 1) newline_ = '\r';
}

std::optional<std::string_view> Lines::next() {
  while (inside_long_line_ && next_ < size_) {
    const std::string_view text = as_text(window_.at(next_, 1));
    const size_t length = text.find(newline_);
    inside_long_line_ = length == kNone;
    next_ += inside_long_line_ ? text.size() : length + 1;
  }
  if (next_ >= size_) return std::nullopt;
  offset_ = next_;
  ++lineno_;
  std::string_view text = as_text(window_.at(offset_, 1));
  size_t length = text.find(newline_);
  while (length == kNone && offset_ + text.size() < size_ && text.size() <= longest_) {
    text = as_text(window_.at(offset_, 2 * text.size() + kBlock));
    length = text.find(newline_);
  }
  inside_long_line_ = length == kNone;
  text = text.substr(0, length);
  next_ += text.size() + (inside_long_line_ ? 0 : 1);
  return unmarked(text);
}

}  // namespace safeio::ctf
