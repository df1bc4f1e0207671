#pragma once

#include <libdeflate.h>

#include <array>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace safeio::jpeg {

/// Tells a file by all of its content, so that nothing learnt from one JPEG is ever used for
/// another, or for the same one once it has changed. It is computed on first use.
class Fingerprint {
 public:
  explicit Fingerprint(Bytes file) : file_(file) {}

  [[nodiscard]] size_t file_size() const { return file_.size(); }

  /// Enough to notice that a known file has changed.
  uint32_t brief() { return libdeflate_crc32(0, words().data(), sizeof(Words)); }

  /// Enough to find a file among any number: a key for one `version` of one `kind` of entry.
  std::string key(char kind, int version) {
    std::string key{kind, static_cast<char>(version)};
    return key.append(reinterpret_cast<const char*>(words().data()), sizeof(Words));
  }

 private:
  /// The size, and a CRC-32 of each quarter, which takes no longer than one of the whole.
  using Words = std::array<uint32_t, 5>;

  const Words& words() {
    if (words_) return *words_;
    Words words{static_cast<uint32_t>(file_.size())};
    for (size_t i = 0; i < 4; ++i) {
      const size_t begin = file_.size() * i / 4, end = file_.size() * (i + 1) / 4;
      words[i + 1] = libdeflate_crc32(0, file_.data() + begin, end - begin);
    }
    return words_.emplace(words);
  }

  Bytes file_;
  std::optional<Words> words_;
};

}  // namespace safeio::jpeg
