#pragma once

#include <zlib.h>

#include <vector>

#include "sources/shards/window.h"

namespace safeio::shards {

/// What up to `most` bytes of a compressed file's start inflate to.
std::vector<uint8_t> inflate_start(Bytes start, size_t most);

/// A place in a compressed file, from which it inflates on.
class Inflater {
 public:
  Inflater();
  ~Inflater() { inflateEnd(&stream_); }

  /// Another at the same place. It takes about 40 KB until it is used.
  Inflater(const Inflater& other);
  Inflater& operator=(const Inflater&) = delete;

  /// Fills `into`, unless the data ends, and returns how many bytes it gave. After an exception,
  /// this object is of no more use.
  size_t inflate(Stream& stored, std::span<uint8_t> into);

  /// How many bytes have come.
  [[nodiscard]] uint64_t offset() const { return offset_; }
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] bool damaged() const { return damaged_; }

 private:
  bool refill(Stream& stored);

  z_stream stream_{};
  Scratch input_;
  uint64_t read_ = 0, offset_ = 0;
  size_t last_read_ = 0;
  bool between_members_ = false, ended_ = false, damaged_ = false;
};

}  // namespace safeio::shards
