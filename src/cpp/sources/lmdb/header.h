#pragma once

// The two pages that start an LMDB file, in the data formats of LMDB 0.9 and 1.0.

#include <vector>

#include "errors/error.h"
#include "storage/file.h"

namespace safeio::lmdb {

/// What one commit says of the file.
struct Header {
  static constexpr uint64_t kNoPage = UINT64_MAX;

  bool modern = false;  ///< Whether the format is LMDB 1.0's.
  uint32_t page_size = 0;
  uint16_t file_flags = 0, tree_flags = 0;
  uint64_t records = 0, root = kNoPage, last_page = 0, commit = 0;
  uint64_t free_root = kNoPage;  ///< Of the tree that lists the free pages.

  /// The bytes that start every page. They begin with its number, and end with its flags and two
  /// more numbers of 16 bits.
  [[nodiscard]] size_t page_head() const { return modern ? 24 : 16; }
};

/// Whether the bytes start as an LMDB file does, from whatever machine.
bool has_signature(Bytes start);

/// The latest commit's. A file that is no LMDB of plain records is an error.
Header read_header(const File& file, std::vector<Notice>& notices);

}  // namespace safeio::lmdb
