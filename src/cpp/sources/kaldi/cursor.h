#pragma once

#include <string>
#include <string_view>

#include "base/limits.h"
#include "io/decimal.h"
#include "sources/source.h"
#include "storage/checked_window.h"

namespace safeio::kaldi {

inline constexpr std::string_view kBinaryMarker{"\0B", 2};

inline bool is_space(char c) { return is_blank(c) || c == '\n'; }

/// Whether `c` can be part of a key or a token.
inline bool is_visible(char c) { return static_cast<uint8_t>(c) > ' ' && c != '\x7F'; }

/// Reads Kaldi's primitives, binary or text, from one entry on. It only moves forwards. A view
/// that it returns is valid until its next call.
class Cursor {
 public:
  /// `lineno` is the line that `offset` is on, or 0 if that is not known.
  Cursor(CheckedWindow& window, uint64_t offset, int64_t lineno, const Limits& limits)
      : window_(window), limits_(limits), start_(offset), offset_(offset), lineno_(lineno) {}

  [[nodiscard]] uint64_t offset() const { return offset_; }
  [[nodiscard]] bool binary() const { return binary_; }
  [[nodiscard]] bool at_end() const { return offset_ >= window_.file().size(); }

  /// Takes the binary marker, if one comes next.
  void begin_object() { binary_ = accept_bytes(kBinaryMarker); }

  /// The next `count` bytes, or all that remain.
  std::string_view peek(size_t count) { return window_.at(offset_, count).substr(0, count); }
  bool accept_bytes(std::string_view bytes);

  /// These throw unless the file holds `count` more values of `size` bytes.
  void skip(uint64_t count, size_t size = 1);
  const uint8_t* take(uint64_t count, size_t size = 1);
  Deferred defer(uint64_t count, size_t size);

  template <class T>
  T bare() {
    mark();
    return load<T>(take(sizeof(T)));
  }

  /// Skips blanks, and line breaks too if `lines`. Returns the next byte, or LF at the end.
  char skip_space(bool lines);

  /// The text up to the next space, bracket or semicolon.
  std::string_view word();

  /// Skips the rest of the line and its break, and tells whether it was blank.
  bool skip_line();

  std::string token(std::string_view what);
  bool accept(std::string_view token);
  void expect(std::string_view token);
  int32_t integer(std::string_view what);
  int32_t count(std::string_view what);  ///< An integer that is not negative.
  double real();

  /// Throws a LimitError if `count` values of `size` bytes are too much for one sample.
  void check_size(uint64_t count, size_t size) const;

  /// Makes the next byte the one that an error points at. Reading a primitive does so too.
  void mark() { mark_ = offset_; }
  [[nodiscard]] uint64_t marked() const { return mark_; }

  [[noreturn]] void fail(std::string cause, std::string hint = {});
  [[noreturn]] void fail_expected(std::string_view what, std::string hint = {});

 private:
  CheckedWindow& window_;
  const Limits& limits_;
  uint64_t start_, offset_, mark_ = offset_;
  int64_t lineno_;
  bool binary_ = false;
};

/// The line breaks from `start` to `end`.
int64_t count_lines(CheckedWindow& window, uint64_t start, uint64_t end);

}  // namespace safeio::kaldi
