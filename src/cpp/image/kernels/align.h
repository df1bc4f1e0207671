#pragma once

#include <cstdint>

namespace safeio {

/// The first start of a cache line from `pointer` on, so that no vector lies in two. It takes up to
/// 63 bytes of a Scratch's slack.
template <class T>
T* align_to_line(T* pointer) {
  auto* bytes = reinterpret_cast<uint8_t*>(pointer);
  return reinterpret_cast<T*>(bytes + -reinterpret_cast<uintptr_t>(bytes) % 64);
}

}  // namespace safeio
