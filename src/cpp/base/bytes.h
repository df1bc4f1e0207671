#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace safeio {

static_assert(std::endian::native == std::endian::little, "the file formats are little-endian");

using Bytes = std::span<const uint8_t>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(T)};
}

/// Reads an unaligned little-endian value.
template <class T>
T load(const uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

inline uint32_t load_be16(const uint8_t* at) { return __builtin_bswap16(load<uint16_t>(at)); }
inline uint32_t load_be32(const uint8_t* at) { return __builtin_bswap32(load<uint32_t>(at)); }

/// Reusable memory that only grows, so that the steady state allocates nothing.
class Scratch {
 public:
  /// Vector loads and stores may run this far past the bytes that were asked for.
  static constexpr size_t kSlack = 256;

  /// Room for `count` values. Earlier contents and pointers are lost.
  template <class T = uint8_t>
  T* reserve(size_t count) {
    const size_t bytes = count * sizeof(T) + kSlack;
    if (bytes > capacity_ || kExact) {
      const size_t capacity = kExact ? bytes : bytes + bytes / 8;
      return_pages({memory_.get(), std::exchange(capacity_, 0)});
      memory_.reset();
      memory_ = std::make_unique_for_overwrite<uint8_t[]>(capacity);
      capacity_ = capacity;
      if constexpr (kExact) std::memset(memory_.get(), junk(), capacity);
    }
    return reinterpret_cast<T*>(memory_.get());
  }

 private:
  /// malloc would keep the pages of outgrown memory, which nothing larger can use.
  static void return_pages(std::span<uint8_t> memory);

  /// Spare room and reuse would hide overruns and stale pointers from AddressSanitizer.
#ifdef SAFEIO_EXACT_SCRATCH
  static constexpr bool kExact = true;
#else
  static constexpr bool kExact = false;
#endif

  /// Differs from call to call, so that a byte that is never written makes two results differ.
  static int junk() {
    static thread_local uint8_t last = 0;
    return last += 37;
  }

  std::unique_ptr<uint8_t[]> memory_;
  size_t capacity_ = 0;
};

}  // namespace safeio
