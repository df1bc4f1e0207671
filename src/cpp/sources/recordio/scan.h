#pragma once

#include <functional>

#include "storage/file.h"

namespace safeio::recordio {

/// An intact record, or the damaged bytes between two of them.
struct Span {
  uint64_t offset = 0;
  uint64_t size = 0;
  bool intact = true;
};

/// Walks a file's framing, and calls `visit` for spans that cover the file in order. After damage
/// it resumes at the next intact record. Throws a FormatError if this is no RecordIO file.
void scan(const File& file, const std::function<void(const Span&)>& visit);

/// Throws the same error as `scan` if the file is empty or has another format's signature.
void require_plausible(const File& file);

}  // namespace safeio::recordio
