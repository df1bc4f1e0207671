#pragma once

#include <libdeflate.h>

#include <cstdint>
#include <memory>
#include <new>

namespace safeio {

/// No deflated data inflates to more than this many times its size.
inline constexpr uint64_t kBestDeflateRatio = 1032;

using DeflateState = std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>;

inline DeflateState new_deflate_state() {
  DeflateState state(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) throw std::bad_alloc();
  return state;
}

}  // namespace safeio
