#include "io/npy.h"

#include <algorithm>

#include "errors/error.h"
#include "io/decimal.h"
#include "io/sniff.h"

namespace safeio {
namespace {

[[noreturn]] void refuse_damaged() {
  throw Error(ErrorKind::Format, "is an .npy file that is damaged or cut short");
}

/// What follows a key in the header, which is a Python dict.
std::string_view after_key(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = colon == header.npos ? colon : header.find_first_not_of(' ', colon + 1);
  if (start == header.npos) refuse_damaged();
  return header.substr(start);
}

DType dtype_of(std::string_view name) {
  DType dtype;
  if (name.size() > 2 && parse_integer(name.substr(2), dtype.size)) {
    dtype.kind = name[1];
    const bool usual = std::has_single_bit(dtype.size) && dtype.size <= 8;
    if ((usual && (dtype.kind == 'i' || dtype.kind == 'u')) ||
        (usual && dtype.kind == 'f' && dtype.size > 1) || dtype == DType{'b', 1}) {
      return dtype;
    }
  }
  throw Error(ErrorKind::Schema,
              cat("holds an array of ", quote(name), ", and not of real numbers"),
              "leave it out of fields=");
}

std::vector<int64_t> shape_of(std::string_view text) {
  constexpr size_t kMostAxes = 32;
  if (!text.starts_with('(') || text.find(')') == text.npos) refuse_damaged();
  text = text.substr(1, text.find(')') - 1);
  std::vector<int64_t> shape;
  for (size_t start = 0; (start = text.find_first_not_of(", L", start)) != text.npos;) {
    const size_t end = text.find_first_of(", L", start);
    if (!parse_integer(text.substr(start, end - start), shape.emplace_back()) || shape.back() < 0 ||
        shape.size() > kMostAxes) {
      refuse_damaged();
    }
    start = end;
  }
  return shape;
}

void rearrange(NpyArray& array, bool fortran, bool swapped, std::vector<uint8_t>& scratch) {
  const size_t size = array.dtype.size;
  scratch.resize(array.values.size());
  for (size_t i = 0; i < scratch.size() / size; ++i) {
    size_t from = fortran ? 0 : i;
    for (size_t axis = array.shape.size(), rest = i; fortran && axis-- > 0;) {
      from = from * array.shape[axis] + rest % array.shape[axis];
      rest /= array.shape[axis];
    }
    const Bytes value = array.values.subspan(from * size, size);
    if (swapped) {
      std::ranges::reverse_copy(value, &scratch[i * size]);
    } else {
      std::ranges::copy(value, &scratch[i * size]);
    }
  }
  array.values = scratch;
}

}  // namespace

NpyArray parse_npy(Bytes file, std::vector<uint8_t>& scratch) {
  if (!as_text(file).starts_with("\x93NUMPY"))
    throw Error(ErrorKind::Format, cat("is no .npy file, but ", describe(file)));
  if (file.size() < 12) refuse_damaged();
  const size_t start = file[6] == 1 ? 10 : 12;
  const size_t length = file[6] == 1 ? load<uint16_t>(&file[8]) : load<uint32_t>(&file[8]);
  if (length > file.size() - start) refuse_damaged();
  const std::string_view header = as_text(file.subspan(start, length));
  std::string_view type = after_key(header, "descr").substr(1);
  type = type.substr(0, type.find_first_of("'\""));
  NpyArray array{dtype_of(type), shape_of(after_key(header, "shape")),
                 file.subspan(start + length)};

  // The sides beside an empty one are bounded too, since a batch multiplies them.
  constexpr uint64_t kLargest = uint64_t{1} << 40;
  uint64_t bytes = array.dtype.size;
  for (const int64_t side : array.shape) {
    if (static_cast<uint64_t>(side) > kLargest / bytes) refuse_damaged();
    bytes *= std::max<int64_t>(side, 1);
  }
  if (array.values.size() != (std::ranges::count(array.shape, 0) > 0 ? 0 : bytes)) refuse_damaged();
  const bool fortran = after_key(header, "fortran_order").starts_with("True");
  if (fortran || type[0] == '>') rearrange(array, fortran, type[0] == '>', scratch);
  return array;
}

}  // namespace safeio
