// The folder format/ parses HDF5's structures, which the HDF5 library does not do safely. Every
// byte of them is read through a Cursor.
#pragma once

#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "errors/error.h"

namespace safeio::hdf5 {

using Buffer = std::vector<uint8_t>;

/// An address that leads nowhere, or an axis with no end: all ones, however wide it is stored.
inline constexpr uint64_t kNone = ~uint64_t{0};

/// How many bytes a file gives its addresses and its lengths.
struct Widths {
  size_t address = 8, length = 8;
};

/// As a default argument, the caller's place in our code. clang 14 has no std::source_location.
struct Check {
  explicit Check(const char* file = __builtin_FILE(), const char* function = __builtin_FUNCTION(),
                 int line = __builtin_LINE())
      : file(file), function(function), line(line) {}

  const char *file, *function;
  int line;
};

/// An HDF5 error about the structure `part`, whose one frame is the check that failed.
Error format_error(std::string_view part, std::string cause, std::string hint = {},
                   Check check = Check());

[[noreturn]] void throw_damaged(std::string_view part, std::string_view why, Check check = Check());

/// Bob Jenkins's lookup3, which ends each of the newer structures.
uint32_t checksum_of(Bytes bytes);

/// Throws unless the last four bytes are the checksum of the others.
void verify_checksum(Bytes bytes, std::string_view part);

/// The bytes that HDF5 gives a count that is at most `most`.
inline size_t width_for(uint64_t most) { return (std::bit_width(most | 1) + 7) / 8; }

inline uint64_t padded(uint64_t bytes) { return (bytes + 7) / 8 * 8; }

/// Reads a structure from front to back, and throws where it ends too soon.
class Cursor {
 public:
  /// `part` names the structure in errors. It must be a literal.
  Cursor(Bytes bytes, Widths widths, std::string_view part)
      : rest_(bytes), widths_(widths), part_(part) {}

  void require(bool sound, std::string_view why, Check check = Check()) const {
    if (!sound) throw_damaged(part_, why, check);
  }

  Bytes take(uint64_t count) {
    require(count <= rest_.size(), "it ends too soon");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  uint64_t number(size_t width) {
    require(width <= 8, "a number in it is too wide");
    uint64_t value = 0;
    for (const Bytes bytes = take(width); width > 0;) value = value << 8 | bytes[--width];
    return value;
  }

  uint64_t number_or_none(size_t width) {
    const uint64_t value = number(width);
    return width > 0 && width < 8 && (value + 1) >> (8 * width) != 0 ? kNone : value;
  }

  uint8_t byte() { return take(1)[0]; }
  uint64_t address() { return number_or_none(widths_.address); }
  uint64_t length() { return number(widths_.length); }
  void skip(uint64_t count) { take(count); }

  /// Up to a zero byte, which is passed too.
  std::string_view text();
  void signature(std::string_view wanted);
  unsigned version(unsigned least, unsigned most);

  [[nodiscard]] size_t left() const { return rest_.size(); }
  [[nodiscard]] Widths widths() const { return widths_; }

 private:
  Bytes rest_;
  Widths widths_;
  std::string_view part_;
};

}  // namespace safeio::hdf5
