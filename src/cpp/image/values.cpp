#include "image/values.h"

#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include "errors/error.h"
#include "image/codecs/codec.h"
#include "image/output.h"

namespace safeio {
namespace {

/// Calls `use(T())` with the C++ type of `dtype`. The 16-bit floats have none.
template <class Use>
void with_type(DType dtype, const Use& use) {
  const auto attempt = [&]<class T>(T zero) {
    const char kind = std::is_floating_point_v<T> ? 'f' : (std::is_signed_v<T> ? 'i' : 'u');
    if (dtype != DType{kind, sizeof(T)}) return false;
    use(zero);
    return true;
  };
  const bool known = std::apply([&](auto... zeros) { return (attempt(zeros) || ...); },
                                std::tuple<float, double, int8_t, int16_t, int32_t, int64_t,
                                           uint8_t, uint16_t, uint32_t, uint64_t>());
  if (!known) throw Error(ErrorKind::Internal, "these values are no real numbers");
}

float from_half(uint32_t bits) {
  const uint32_t size = (bits & 0x7FFF) << 13;
  const float value = size >= 0x7C00 << 13 ? std::bit_cast<float>(size | 0x7F800000)
                                           : std::bit_cast<float>(size) * 0x1p112F;
  return (bits & 0x8000) != 0 ? -value : value;
}

template <class To, class T>
To nearest(T value) {
  if constexpr (std::is_floating_point_v<To>) {
    return static_cast<To>(value);
  } else {
    using Range = std::numeric_limits<To>;
    if (!(value > static_cast<T>(Range::min()))) return Range::min();
    return value >= static_cast<T>(Range::max()) ? Range::max() : static_cast<To>(std::rint(value));
  }
}

/// A function of its own, since a store of bytes could change whatever a lambda refers to.
template <ptrdiff_t kSize>
void copy_each(const uint8_t* from, ptrdiff_t from_step, uint8_t* to, ptrdiff_t to_step,
               ptrdiff_t count) {
#pragma GCC unroll 4
  for (ptrdiff_t i = 0; i < count; ++i)
    std::memcpy(to + i * to_step * kSize, from + i * from_step * kSize, kSize);
}

}  // namespace

template <class T>
void load_values(const uint8_t* from, DType dtype, size_t count, T* values) {
  const auto each = [&]<class Stored>(Stored, const auto& convert) {
    for (size_t i = 0; i < count; ++i)
      values[i] = static_cast<T>(convert(load<Stored>(from + i * sizeof(Stored))));
  };
  if (dtype == kFloat16) return each(uint16_t(), from_half);
  if (dtype == kBFloat16)
    return each(uint16_t(), [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
  with_type(dtype, [&](auto zero) { each(zero, std::identity()); });
}

template <class T>
void store_values(const T* values, size_t count, DType dtype, uint8_t* into) {
  if (dtype != kFloat16 && dtype != kBFloat16) {
    return with_type(dtype, [&]<class To>(To) {
      for (size_t i = 0; i < count; ++i) {
        const To value = nearest<To>(values[i]);
        std::memcpy(into + i * sizeof value, &value, sizeof value);
      }
    });
  }
  if constexpr (std::is_same_v<T, float>) {
    write_values(values, count, dtype, into);
    constexpr uint16_t kNaN = 0x7FFF;  // In both types. The vector kernel knows none.
    for (size_t i = 0; i < count; ++i) {
      if (std::isnan(values[i])) std::memcpy(into + 2 * i, &kNaN, 2);
    }
  } else {
    for (size_t i = 0; i < count; ++i) {
      const auto value = static_cast<float>(values[i]);
      store_values(&value, 1, dtype, into + 2 * i);
    }
  }
}

template void load_values(const uint8_t*, DType, size_t, float*);
template void load_values(const uint8_t*, DType, size_t, double*);
template void store_values(const float*, size_t, DType, uint8_t*);
template void store_values(const double*, size_t, DType, uint8_t*);

void copy_spaced(const uint8_t* from, ptrdiff_t from_step, uint8_t* to, ptrdiff_t to_step,
                 size_t bytes, ptrdiff_t count) {
  if (from_step == 1 && to_step == 1) {
    std::memcpy(to, from, count * bytes);
    return;
  }
  with_type({'u', bytes},
            [&]<class T>(T) { copy_each<sizeof(T)>(from, from_step, to, to_step, count); });
}

View with_channels(const View& in, int channels, Workspace& workspace) {
  if (in.channels == channels) return in;
  const View out = workspace.image(in.size(), channels, in.dtype);
  if (is_plain(in) && is_plain(out)) {
    convert_channels(in, out);
    return out;
  }
  if ((in.channels != 1 && in.channels != 3 && in.channels != 4) ||
      (channels != 1 && channels != 3)) {
    throw Error(ErrorKind::Schema,
                cat("the image has ", in.channels, " channels, which cannot be made ", channels),
                "pass channels=None to keep them as they are stored");
  }
  const size_t size = in.dtype.size, width = in.width;
  auto* values = workspace.temporary[0].reserve<double>(width * in.channels);
  for (int y = 0; y < in.height; ++y) {
    for (size_t c = 0; channels == 3 && c < 3; ++c) {
      copy_spaced(in.row(y) + c % in.channels * size, in.channels, out.row(y) + c * size, 3, size,
                  in.width);
    }
    if (channels == 3) continue;
    load_values(in.row(y), in.dtype, width * in.channels, values);
    for (size_t x = 0; x < width; ++x) {
      const double* rgb = values + x * in.channels;
      values[x] = 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2];
    }
    store_values(values, width, out.dtype, out.row(y));
  }
  return out;
}

}  // namespace safeio
