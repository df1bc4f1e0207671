#pragma once

#include "storage/fetched.h"

namespace safeio {

class DiskCache;

/// One version of a remote object, and where its bytes are kept.
struct CachedObject {
  DiskCache& cache;
  std::string_view key;
  uint64_t size;
  Fetched::Fill fetch;
};

/// Fills `into` from the cache, and fetches and keeps what that lacks, unless another thread or
/// process is doing so.
///
/// A `bulk` or large read is rounded out to the cells of a grid, which any later read can use,
/// whatever its range. Any other fetches just its own range, and is kept under that.
void read_through_cache(const CachedObject& object, uint64_t offset, std::span<uint8_t> into,
                        bool bulk);

}  // namespace safeio
