#pragma once

// RecordIO's framing: a magic word, a word of flag and length, the bytes, and padding to a
// multiple of four. A payload that holds the magic word is split there into several parts.

#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/limits.h"
#include "storage/file.h"

namespace safeio::recordio {

inline constexpr uint32_t kMagic = 0xCED7230A;
inline constexpr size_t kFrameBytes = 8;

/// `payload` as it is stored. Throws a LimitError if the format cannot hold it.
std::string frame(Bytes payload);

/// Where the record at `offset` ends, padding included, or nothing if it is not framed whole.
std::optional<uint64_t> record_end(FileWindow& window, uint64_t offset, uint64_t file_size);

struct Record {
  Bytes payload;  ///< Valid while the scratch that it was read into is left alone.
  uint64_t end = 0;
};

/// Reads and rejoins the record at `offset`, or throws a FormatError that says what is wrong.
/// With a correct `stored_bytes` that takes one system call; 0 means that the size is unknown.
Record read_record(const File& file, uint64_t offset, uint64_t stored_bytes, const Limits& limits,
                   Scratch& scratch);

}  // namespace safeio::recordio
