#pragma once

#include <optional>

#include "base/bytes.h"

namespace safeio::shards {

/// A shard's bytes, inflated if it is compressed. It is for one thread.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Reads up to `count` bytes. It gives fewer only where the bytes end, or where a sample does.
  virtual size_t read(uint64_t offset, uint8_t* into, size_t count) = 0;

  /// Nothing for a compressed shard, in which going back is dear too.
  [[nodiscard]] virtual std::optional<uint64_t> size() const = 0;

  /// The most that is worth reading before it is asked for.
  [[nodiscard]] virtual size_t longest_read() const = 0;
};

/// A buffered view of a stream, for walking its headers. It learns how many bytes lie together
/// between long steps, and takes those in one read. While the steps are short, it reads far ahead.
class Window {
 public:
  /// Forgets what it holds.
  void show(Stream& stream);

  /// At least `count` bytes from `offset` on, or all that remain. Valid until the next call that
  /// asks for bytes which it doesn't hold.
  Bytes at(uint64_t offset, size_t count);

  /// As `at`, with no byte more.
  Bytes exactly(uint64_t offset, size_t count);

  [[nodiscard]] bool holds(uint64_t offset, uint64_t count) const {
    return offset >= start_ && offset + count <= start_ + held_.size();
  }

  /// Whether the stream has as many bytes as that.
  bool reaches(uint64_t end);

  /// Whether a search may go back. A compressed shard allows that only so often.
  bool may_look_back();

 private:
  void load(uint64_t offset, size_t count);

  Stream* stream_ = nullptr;
  Scratch buffer_, spare_;
  Bytes held_;
  uint64_t start_ = 0;
  uint64_t run_start_ = 0, run_end_ = 0;  ///< What has been asked for since the last long step.
  size_t usual_run_ = 0, looks_back_ = 0;
};

}  // namespace safeio::shards
