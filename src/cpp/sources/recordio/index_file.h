#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "base/limits.h"
#include "storage/file.h"

namespace safeio::recordio {

/// Calls `visit(key, offset, lineno)` for each line of an .idx. A header row is passed over.
void parse_index(const std::string& path, const Limits& limits,
                 const std::function<void(std::string_view, uint64_t, int64_t)>& visit);

/// The sorted offsets of an .idx that belongs to `records`. Throws a FormatError for one that
/// doesn't, or that repeats a key or an offset. Damage to `records` itself is no error here.
/// The more `files` the source has, the fewer records of each are looked at.
std::deque<uint64_t> read_index(const std::string& path, const File& records, const Limits& limits,
                                size_t files = 1);

/// The places in [0, count) that stand for a file on opening: all of a small one, and the ends
/// and an even spread of a large one. With several `files`, each gets its share.
std::vector<size_t> sample_places(size_t count, size_t files = 1);

}  // namespace safeio::recordio
