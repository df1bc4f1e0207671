#pragma once

#include "sources/source.h"

namespace safeio {

/// Reads whole samples into memory of its own, for callers that fill no batch.
class SampleReader {
 public:
  explicit SampleReader(const Source& source) : SampleReader(source, source.reader()) {}
  SampleReader(const Source& source, std::unique_ptr<Reader> reader);

  /// Every value's `bytes` is set, and valid until the next call. Errors carry their location.
  Sample& read(int64_t position);

 private:
  const Source& source_;
  std::unique_ptr<Reader> reader_;
  std::vector<Scratch> scratch_;
  Sample sample_;
};

}  // namespace safeio
