#pragma once

#include <string>

#include "sources/shards/format.h"

namespace safeio::shards::tar {

inline constexpr size_t kBlock = 512;

inline uint64_t padded(uint64_t size) { return (size + kBlock - 1) / kBlock * kBlock; }

/// A header with its data, and with the PAX or GNU headers that come before it.
struct Member {
  uint64_t start = 0, data = 0, size = 0;
  std::string name;
  bool regular = false;
  bool name_may_be_cut = false;  ///< It fills its field, and no longer one came with it.

  [[nodiscard]] uint64_t end() const { return data + padded(size); }
};

enum class Found { Member, Zeros, Nothing, CutHeader, BadHeader };

/// Whether the bytes start with a header whose checksum holds.
bool is_header(Bytes bytes);

/// Reads the headers at `offset`. The data may yet be cut short.
Found read_member(Window& window, uint64_t offset, Member& member);

/// The first header that starts in [from, limit). Lost bytes may have shifted it off its block.
std::optional<uint64_t> next_header(Window& window, uint64_t from, uint64_t limit);

/// Where the zeros at `offset` end, or `limit`.
uint64_t end_of_zeros(Window& window, uint64_t offset, uint64_t limit);

struct Name {
  std::string_view key;
  std::string extension;  ///< In lower case.
};

/// Nothing for a file that is part of no sample.
std::optional<Name> split_name(std::string_view name);

Coding coding_of(std::string_view extension);

}  // namespace safeio::shards::tar
