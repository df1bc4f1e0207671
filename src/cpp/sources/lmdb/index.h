#pragma once

// Where the values of an LMDB file lie. The LMDB library maps the file and trusts its pages, so a
// cut or a flipped bit can kill the process. This reads the tree once, and checks every step.

#include <deque>

#include "sources/lmdb/header.h"

namespace safeio::lmdb {

enum class Kind : uint8_t {
  Inline,    ///< The value lies beside its key.
  Overflow,  ///< It has pages of its own, and follows their head.
  Database,  ///< The key names another tree.
  BadNode,
  BadPage,  ///< It stands for all the records under that page.
  Shared,   ///< Two records claim its pages.
  Missing   ///< It stands for records that the header counts, and no page has.
};

struct Entry {
  uint64_t offset = 0;   ///< Of the value or its first page, or else of the damage.
  uint64_t key_end = 0;  ///< In `Index::keys`.
  uint32_t size = 0;
  Kind kind = Kind::Inline;
};

/// The records of the latest commit, in the order of their keys.
struct Index {
  /// A fault of the whole file is an error. Local damage takes an entry.
  Index(const File& file, std::vector<Notice>& notices);

  [[nodiscard]] std::string_view key(size_t position) const {
    const uint64_t start = position == 0 ? 0 : entries[position - 1].key_end;
    return std::string_view(keys).substr(start, entries[position].key_end - start);
  }

  /// Throws the error of an entry that has no value.
  void require_value(const Entry& entry) const;

  /// The bytes before an entry's value, which `check_head` takes.
  [[nodiscard]] size_t head_bytes(const Entry& entry) const {
    return entry.kind == Kind::Overflow ? header.page_head() : 0;
  }

  /// Throws unless the pages that an entry leads to are a value's, and have room for it.
  void check_head(const Entry& entry, const uint8_t* head) const;

  Header header;
  std::deque<Entry> entries;
  std::string keys;   ///< Back to back.
  uint64_t lost = 0;  ///< How many fewer keys were found than the header counts.
};

}  // namespace safeio::lmdb
