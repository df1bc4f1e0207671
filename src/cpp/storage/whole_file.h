#pragma once

#include <string>

#include "base/limits.h"
#include "storage/fetched.h"

namespace safeio {

/// Reads files that each hold one sample, and are open only meanwhile. For one thread.
class WholeFiles {
 public:
  /// `owner` and a file's number name it among the bytes that are fetched ahead.
  WholeFiles(const void* owner, const Limits& limits) : owner_(owner), most_(limits.record_bytes) {}

  /// The bytes are valid until the next call.
  Bytes read(uint64_t number, const std::string& path);

  /// For `Reader::will_need`.
  void will_need(uint64_t number, const std::string& path) const;

 private:
  const void* owner_;
  uint64_t most_;
  Scratch scratch_;
  std::shared_ptr<const Piece> piece_;
};

}  // namespace safeio
