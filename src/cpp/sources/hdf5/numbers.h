#pragma once

#include <optional>

#include "base/dtype.h"
#include "sources/hdf5/format/datatype.h"

namespace safeio::hdf5 {

/// The NumPy type that holds an Integer or a Float, and whether its bits are just those stored,
/// apart from their byte order. Nothing for one that is too wide.
struct Native {
  DType dtype;
  bool plain = false;
};
std::optional<Native> native_of(const Datatype& number);

/// One number of any such type.
long double value_of(const Datatype& number, const uint8_t* stored);

void swap_bytes(std::span<uint8_t> numbers, size_t size);

/// Calls `use` with a value of the C++ type of a real `dtype` other than float16.
template <class Use>
void with_type(DType dtype, const Use& use) {
  const auto by_size = [&](auto one, auto two, auto four, auto eight) {
    dtype.size == 1   ? use(one)
    : dtype.size == 2 ? use(two)
    : dtype.size == 4 ? use(four)
                      : use(eight);
  };
  if (dtype.kind == 'f') {
    dtype.size == 4 ? use(0.0F) : dtype.size == 8 ? use(0.0) : use(0.0L);
  } else if (dtype.kind == 'i') {
    by_size(int8_t{}, int16_t{}, int32_t{}, int64_t{});
  } else {
    by_size(uint8_t{}, uint16_t{}, uint32_t{}, uint64_t{});
  }
}

/// Converts `count` numbers one by one. Those that an integer type cannot hold are clipped.
void convert_numbers(const Datatype& from, const uint8_t* stored, size_t count, DType to,
                     uint8_t* into);

}  // namespace safeio::hdf5
