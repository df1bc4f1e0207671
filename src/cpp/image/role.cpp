#include "image/role.h"

#include <cmath>
#include <cstring>

#include "errors/error.h"
#include "image/values.h"

namespace safeio {

const uint8_t* whole_pixel(const Pixel& pixel, const View& image, Scratch& scratch) {
  if (image.channels <= 4) return pixel.data();
  uint8_t* whole = scratch.reserve(image.pixel_bytes());
  copy_spaced(pixel.data(), 0, whole, 1, image.dtype.size, image.channels);
  return whole;
}

Pixel Fill::pixel(Role role, DType dtype) const {
  Pixel pixel{};
  if (role == Role::Image) {
    store_values(image.data(), image.size(), dtype, pixel.data());
  } else if (dtype.kind == 'f') {
    store_values(&mask, 1, dtype, pixel.data());
  } else if (dtype.kind == 'b') {
    pixel[0] = mask != 0 ? 1 : 0;
  } else {
    const bool has_sign = dtype.kind == 'i';
    const double end = std::ldexp(1, 8 * static_cast<int>(dtype.size) - (has_sign ? 1 : 0));
    if (mask >= end || mask < (has_sign ? -end : 0)) {
      throw Error(ErrorKind::Config,
                  cat("a mask of ", name_of(dtype), " cannot hold the fill ", mask),
                  "give it one that it can, as in fill={\"mask\": 0}, or store it in a wider type");
    }
    const auto value =
        has_sign ? static_cast<uint64_t>(static_cast<int64_t>(mask)) : static_cast<uint64_t>(mask);
    std::memcpy(pixel.data(), &value, dtype.size);
  }
  return pixel;
}

}  // namespace safeio
