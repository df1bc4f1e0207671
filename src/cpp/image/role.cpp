#include "image/role.h"

#include <cmath>
#include <cstring>

#include "errors/error.h"
#include "image/output.h"

namespace safeio {

Pixel Fill::pixel(Role role, DType dtype) const {
  Pixel pixel{};
  if (role == Role::Image) {
    std::memcpy(pixel.data(), image.data(), image.size());
  } else if (dtype == kFloat64) {
    std::memcpy(pixel.data(), &mask, sizeof mask);
  } else if (dtype.kind == 'f') {
    const auto value = static_cast<float>(mask);
    write_values(&value, 1, dtype, pixel.data());
  } else if (dtype.kind == 'b') {
    pixel[0] = mask != 0 ? 1 : 0;
  } else {
    const bool has_sign = dtype.kind == 'i';
    const double end = std::ldexp(1, 8 * static_cast<int>(dtype.size) - (has_sign ? 1 : 0));
    if (mask >= end || mask < (has_sign ? -end : 0)) {
      throw Error(ErrorKind::Config,
                  cat("a mask of ", has_sign ? "int" : "uint", 8 * dtype.size,
                      " cannot hold the fill ", mask),
                  "give it one that it can, as in fill={\"mask\": 0}, or store it in a wider type");
    }
    const auto value =
        has_sign ? static_cast<uint64_t>(static_cast<int64_t>(mask)) : static_cast<uint64_t>(mask);
    std::memcpy(pixel.data(), &value, dtype.size);
  }
  return pixel;
}

}  // namespace safeio
