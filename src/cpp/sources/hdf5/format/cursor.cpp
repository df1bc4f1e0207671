#include "sources/hdf5/format/cursor.h"

#include <algorithm>
#include <array>

namespace safeio::hdf5 {

Error format_error(std::string_view part, std::string cause, std::string hint, Check check) {
  Error error(ErrorKind::HDF5, std::move(cause), std::move(hint));
  const std::string_view file = check.file;
  error.stack.push_back({.file = std::string(file.substr(file.rfind('/') + 1)),
                         .line = check.line,
                         .func = check.function,
                         .major = "File format",
                         .minor = std::string(part),
                         .description = error.cause});
  return error;
}

void throw_damaged(std::string_view part, std::string_view why, Check check) {
  throw format_error(part, cat("the file's ", part, " is damaged: ", why), {}, check);
}

uint32_t checksum_of(Bytes bytes) {
  std::array<uint32_t, 3> state{};
  state.fill(0xdeadbeef + static_cast<uint32_t>(bytes.size()));
  if (bytes.empty()) return state[2];
  const auto add = [&](const uint8_t* words) {
    for (size_t i = 0; i < 3; ++i) state[i] += load<uint32_t>(words + 4 * i);
  };
  constexpr std::array kMix{4, 6, 8, 16, 19, 4};
  for (; bytes.size() > 12; bytes = bytes.subspan(12)) {
    add(bytes.data());
#pragma GCC unroll 6
    for (size_t i = 0; i < kMix.size(); ++i) {
      uint32_t &a = state[i % 3], &c = state[(i + 2) % 3];
      a = (a - c) ^ std::rotl(c, kMix[i]);
      c += state[(i + 1) % 3];
    }
  }
  std::array<uint8_t, 12> last{};
  std::ranges::copy(bytes, last.begin());
  add(last.data());
  constexpr std::array kFinal{14, 11, 25, 16, 4, 14, 24};
  for (size_t i = 0; i < kFinal.size(); ++i) {
    uint32_t &c = state[(i + 2) % 3], &b = state[(i + 1) % 3];
    c = (c ^ b) - std::rotl(b, kFinal[i]);
  }
  return state[2];
}

void verify_checksum(Bytes bytes, std::string_view part) {
  if (bytes.size() < 4 ||
      checksum_of(bytes.first(bytes.size() - 4)) != load<uint32_t>(bytes.last(4).data())) {
    throw_damaged(part, "its checksum does not match");
  }
}

std::string_view Cursor::text() {
  const size_t end = as_text(rest_).find('\0');
  require(end != std::string_view::npos, "a name in it has no end");
  return as_text(take(end + 1).first(end));
}

void Cursor::signature(std::string_view wanted) {
  require(as_text(take(wanted.size())) == wanted, "its signature is wrong");
}

unsigned Cursor::version(unsigned least, unsigned most) {
  const unsigned found = byte();
  if (found >= least && found <= most) return found;
  throw format_error(
      part_,
      cat("the file's ", part_, " is damaged, or in a format that is newer than safeio: it has ",
          "version ", found),
      "copy it again; if it is sound, write it without libver=\"latest\"");
}

}  // namespace safeio::hdf5
