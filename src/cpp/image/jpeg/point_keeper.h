#pragma once

#include "image/jpeg/fingerprint.h"
#include "image/jpeg/memory.h"

namespace safeio::jpeg {

/// Finds and keeps one file's packed entry points, in the places that a `JpegMemory` names.
class PointKeeper {
 public:
  PointKeeper(const JpegMemory& memory, Fingerprint& fingerprint);

  /// The bytes that they should take. 0 if they would be kept nowhere.
  [[nodiscard]] size_t budget() const;

  /// Those of this very content, perhaps in `scratch`, or nothing.
  Bytes find(Scratch& scratch);

  /// Whoever finds them will not go through the file, nor hear what is odd in it. So only those of
  /// a `clean` file are kept for later runs.
  void keep(Bytes points, bool clean);

 private:
  void keep_in_memory(Bytes points);
  [[nodiscard]] std::string key();

  Fingerprint& fingerprint_;
  SampleStore* own_;
  int64_t position_;
  SharedStore* among_ranks_ = nullptr;
  DiskCache* disk_ = nullptr;
};

}  // namespace safeio::jpeg
