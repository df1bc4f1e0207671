#include "sources/kaldi/cursor.h"

#include <algorithm>

#include "errors/excerpt.h"
#include "io/sniff.h"
#include "io/text.h"

namespace safeio::kaldi {
namespace {

constexpr size_t kLongestToken = 1024;
constexpr const char* kCutHint =
    "the file seems to be cut off; check that the job that wrote it has finished";

bool ends_word(char c) { return is_space(c) || c == '[' || c == ']' || c == ';'; }

}  // namespace

bool Cursor::accept_bytes(std::string_view bytes) {
  if (peek(bytes.size()) != bytes) return false;
  offset_ += bytes.size();
  return true;
}

void Cursor::skip(uint64_t count, size_t size) {
  const uint64_t left = at_end() ? 0 : window_.file().size() - offset_;
  if (count > left / size) {
    fail(cat("the file ends inside this entry, which needs ", with_commas(count),
             size == 1 ? " more bytes" : cat(" more values of ", size, " bytes"), " where ",
             with_commas(left), " bytes remain"),
         kCutHint);
  }
  offset_ += count * size;
}

const uint8_t* Cursor::take(uint64_t count, size_t size) {
  const uint64_t start = offset_;
  skip(count, size);
  check_size(count, size);
  return reinterpret_cast<const uint8_t*>(window_.at(start, count * size).data());
}

Deferred Cursor::defer(uint64_t count, size_t size) {
  const uint64_t start = offset_;
  skip(count, size);
  check_size(count, size);
  // It holds no descriptor, since a batch may draw on more files than can be open.
  return {count * size, [&files = window_.files(), number = window_.number(), start,
                         bytes = count * size](uint8_t* into) {
            const std::shared_ptr<const File> file = files.open(number);
            file->read(start, into, bytes);
            file->check_unchanged();
          }};
}

char Cursor::skip_space(bool lines) {
  while (!at_end()) {
    for (const char c : window_.at(offset_, 1)) {
      if (!is_blank(c) && (c != '\n' || !lines)) return c;
      ++offset_;
    }
  }
  return '\n';
}

std::string_view Cursor::word() {
  skip_space(true);
  mark();
  std::string_view text = peek(kLongestToken);
  text = text.substr(0, std::ranges::find_if(text, ends_word) - text.begin());
  if (text.size() == kLongestToken) fail_expected("a shorter word");
  offset_ += text.size();
  return text;
}

bool Cursor::skip_line() {
  const bool blank = skip_space(false) == '\n';
  for (;;) {
    mark();
    if (at_end()) fail_expected("a line break");
    const std::string_view text = window_.at(offset_, 1);
    const size_t length = text.find('\n');
    offset_ += std::min(length, text.size() - 1) + 1;
    if (length != std::string_view::npos) return blank;
  }
}

std::string Cursor::token(std::string_view what) {
  if (!binary_) skip_space(true);
  mark();
  const std::string_view text = peek(kLongestToken);
  const size_t length = std::ranges::find_if_not(text, is_visible) - text.begin();
  if (length == text.size() && length < kLongestToken && length > 0)
    fail(cat("the file ends inside ", what, ", after ", quote(text)), kCutHint);
  if (length == 0 || length == text.size() || !is_space(text[length])) fail_expected(what);
  offset_ += length + 1;
  return std::string(text.substr(0, length));
}

bool Cursor::accept(std::string_view token) {
  if (!binary_) skip_space(true);
  mark();
  const std::string_view text = peek(token.size() + 1);
  if (!text.starts_with(token) || (text.size() > token.size() && !is_space(text.back())))
    return false;
  offset_ += binary_ ? text.size() : token.size();
  return true;
}

void Cursor::expect(std::string_view token) {
  if (!accept(token)) fail_expected(token);
}

int32_t Cursor::integer(std::string_view what) {
  int32_t value = 0;
  if (!binary_) {
    if (!parse_integer(word(), value)) fail_expected(what);
    return value;
  }
  mark();
  const uint8_t* bytes = take(1 + sizeof value);
  if (bytes[0] != sizeof value) fail_expected(what);
  return load<int32_t>(bytes + 1);
}

int32_t Cursor::count(std::string_view what) {
  const int32_t value = integer(what);
  if (value < 0) fail(cat("expected ", what, ", but found ", value));
  return value;
}

double Cursor::real() {
  if (binary_) {
    const auto size = bare<uint8_t>();
    if (size != sizeof(float) && size != sizeof(double)) fail_expected("a number");
    return size == sizeof(float) ? bare<float>() : bare<double>();
  }
  const std::string_view text = word();
  const char *at = text.data(), *const end = at + text.size();
  double value = 0;
  if (text.empty()) fail_expected("a number");
  if (parse_decimal(at, end, value) == end) return value;
  if (*at == '+') ++at;
  const auto [after, failure] = std::from_chars(at, end, value);  // .5, nan and inf.
  if (failure != std::errc() || after != end) fail_expected("a number");
  return value;
}

void Cursor::check_size(uint64_t count, size_t size) const {
  if (count <= limits_.record_bytes / size) return;
  throw_past_limit(cat("the entry has ", with_commas(count), " values of ", size, " bytes or more"),
                   "record_bytes", limits_.record_bytes);
}

void Cursor::fail(std::string cause, std::string hint) {
  Error error(ErrorKind::Format, std::move(cause), std::move(hint));
  if (!binary_ && lineno_ != 0) {
    // Going back no further than this keeps a file of many errors on one line linear.
    constexpr uint64_t kReach = 64 << 10;
    error.where.lineno = lineno_ + count_lines(window_, start_, mark_);
    const uint64_t from = mark_ - std::min(mark_, mark_ - start_ + kLongestToken + 1);
    const uint64_t first = std::max(from, mark_ - std::min(mark_, kReach));
    std::string_view text = window_.at(first, mark_ - first + kLongestToken);
    size_t begin = text.substr(0, mark_ - first).rfind('\n') + 1;
    const bool whole = begin > 0 || first == 0;
    if (first == 0 && begin == 0) begin = text.size() - unmarked(text).size();
    begin = std::min<size_t>(begin, mark_ - first);
    text.remove_prefix(begin);
    point_at(error, text.substr(0, text.find('\n')), mark_ - first - begin);
    if (!whole) error.where.colno.reset();
  }
  throw std::move(error);
}

void Cursor::fail_expected(std::string_view what, std::string hint) {
  constexpr size_t kShown = 64;
  const std::string_view text = window_.at(mark_, kShown).substr(0, kShown);
  const std::string_view word =
      text.substr(0, std::ranges::find_if_not(text, is_visible) - text.begin());
  const bool ascii = std::ranges::all_of(word, [](uint8_t c) { return c < 0x80; });
  std::string found = quote(word);
  if (word.empty() || (binary_ && !ascii)) found = describe(as_bytes(text));
  if (text.empty()) found = "the end of the file";
  if (word.size() == text.size() && text.size() < kShown) hint = kCutHint;
  fail(cat("expected ", what, ", but found ", found), std::move(hint));
}

int64_t count_lines(CheckedWindow& window, uint64_t start, uint64_t end) {
  int64_t lines = 0;
  for (end = std::min(end, window.file().size()); start < end;) {
    const std::string_view text = window.at(start, 1).substr(0, end - start);
    lines += std::ranges::count(text, '\n');
    start += text.size();
  }
  return lines;
}

}  // namespace safeio::kaldi
