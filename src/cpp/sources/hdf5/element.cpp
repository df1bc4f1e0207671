#include "sources/hdf5/element.h"

#include <algorithm>
#include <bit>

namespace safeio::hdf5 {
namespace {

Element refused(std::string what) { return {.refusal = std::move(what)}; }

Id base_of(hid_t type) { return Id(CHECK_HDF5(H5Tget_super(type))); }

Element integer(hid_t type, bool is_signed) {
  const size_t size = CHECK_HDF5(H5Tget_size(type));
  if (size > 8) return refused(cat("integers of ", size, " bytes"));
  const bool plain = std::has_single_bit(size) && CHECK_HDF5(H5Tget_precision(type)) == 8 * size;
  return {.dtype = {is_signed ? 'i' : 'u', std::bit_ceil(size)},
          .converted = !plain,
          .swapped = plain && size > 1 && CHECK_HDF5(H5Tget_order(type)) == H5T_ORDER_BE};
}

Id native_float(size_t size) {
  if (size > 4) return Id(CHECK_HDF5(H5Tcopy(size == 8 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_LDOUBLE)));
  Id type(CHECK_HDF5(H5Tcopy(H5T_NATIVE_FLOAT)));
  if (size == 2) {
    CHECK_HDF5(H5Tset_fields(type, 15, 10, 5, 0, 10));
    CHECK_HDF5(H5Tset_size(type, 2));
    CHECK_HDF5(H5Tset_ebias(type, 15));
  }
  return type;
}

Element floating(hid_t type) {
  const size_t size = CHECK_HDF5(H5Tget_size(type));
  const size_t wide = size <= 4 ? 4 : size <= 8 ? 8 : sizeof(long double);
  const DType dtype{'f', size == 2 ? 2 : wide};
  const Id native = native_float(dtype.size);
  const bool big = CHECK_HDF5(H5Tget_order(type)) == H5T_ORDER_BE;
  if (big) CHECK_HDF5(H5Tset_order(native, H5T_ORDER_BE));
  if (CHECK_HDF5(H5Tequal(type, native)) > 0) return {.dtype = dtype, .swapped = big};
  return {.dtype = {'f', wide}, .converted = true};
}

std::string member_name(hid_t type, unsigned number) {
  const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, number),
                                                      H5free_memory);
  if (!name) throw_hdf5_error("H5Tget_member_name");
  return name.get();
}

bool has_members(hid_t type, std::string_view first, std::string_view second) {
  return CHECK_HDF5(H5Tget_nmembers(type)) == 2 && member_name(type, 0) == first &&
         member_name(type, 1) == second;
}

Element enumeration(hid_t type) {
  Element element = element_of(base_of(type));
  if (element.converted) return refused("an enumeration of an unusual width");
  if (element.dtype.size == 1 && has_members(type, "FALSE", "TRUE")) element.dtype.kind = 'b';
  return element;
}

Element complex_of(hid_t type, hid_t part) {
  Element element = element_of(part);
  element.dtype.size *= 2;
  if (element.dtype.kind != 'f' || element.dtype.size < 8 || element.converted || element.varying ||
      !element.cell.empty() || CHECK_HDF5(H5Tget_size(type)) != element.dtype.size) {
    return refused("complex numbers of an unusual kind");
  }
  element.dtype.kind = 'c';
  return element;
}

/// h5py and MATLAB store complex numbers as pairs.
Element compound(hid_t type) {
  if (has_members(type, "r", "i") || has_members(type, "real", "imag")) {
    const Id real(CHECK_HDF5(H5Tget_member_type(type, 0)));
    const Id imaginary(CHECK_HDF5(H5Tget_member_type(type, 1)));
    if (CHECK_HDF5(H5Tequal(real, imaginary)) > 0 && H5Tget_member_offset(type, 0) == 0)
      return complex_of(type, real);
  }
  return refused("compound records");
}

Element array(hid_t type) {
  Element element = element_of(base_of(type));
  if (element.converted || element.varying) return refused("arrays of an unusual kind");
  Dims sides(static_cast<size_t>(CHECK_HDF5(H5Tget_array_ndims(type))));
  CHECK_HDF5(H5Tget_array_dims2(type, sides.data()));
  element.cell.insert(element.cell.begin(), sides.begin(), sides.end());
  if (element.refusal.empty() && element.bytes() != CHECK_HDF5(H5Tget_size(type)))
    return refused("arrays whose size does not fit their shape");
  return element;
}

Element sequence(hid_t type) {
  Element element = element_of(base_of(type));
  if (element.varying) return refused("sequences of sequences");
  element.varying = true;
  return element;
}

Id native_number(DType dtype) {
  if (dtype.kind == 'f') return native_float(dtype.size);
  const hid_t sizes[] = {H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32, H5T_NATIVE_INT64};
  Id type(CHECK_HDF5(H5Tcopy(sizes[std::countr_zero(dtype.size)])));
  if (dtype.kind == 'u') CHECK_HDF5(H5Tset_sign(type, H5T_SGN_NONE));
  return type;
}

template <class Word, class Swap>
void swap_words(std::span<uint8_t> bytes, Swap swap) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(Word)) {
    const Word word = swap(load<Word>(&bytes[at]));
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

}  // namespace

void Element::finish(std::span<uint8_t> read) const {
  if (!swapped) return;
  const size_t size = dtype.kind == 'c' ? dtype.size / 2 : dtype.size;
  if (size == 2) {
    swap_words<uint16_t>(read, [](uint16_t word) { return __builtin_bswap16(word); });
  } else if (size == 4) {
    swap_words<uint32_t>(read, [](uint32_t word) { return __builtin_bswap32(word); });
  } else if (size == 8) {
    swap_words<uint64_t>(read, [](uint64_t word) { return __builtin_bswap64(word); });
  } else {
    for (size_t at = 0; at < read.size(); at += size) std::ranges::reverse(read.subspan(at, size));
  }
}

Element element_of(hid_t type) {
  switch (CHECK_HDF5(H5Tget_class(type))) {
    case H5T_INTEGER:
      return integer(type, CHECK_HDF5(H5Tget_sign(type)) != H5T_SGN_NONE);
    case H5T_BITFIELD:
      return integer(type, false);
    case H5T_FLOAT:
      return floating(type);
    case H5T_ENUM:
      return enumeration(type);
    case H5T_COMPOUND:
      return compound(type);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
      return complex_of(type, base_of(type));
#endif
    case H5T_ARRAY:
      return array(type);
    case H5T_VLEN:
      return sequence(type);
    case H5T_STRING:
      return refused("strings");
    case H5T_REFERENCE:
      return refused("references to other objects");
    default:
      return refused("opaque data");
  }
}

Id memory_type(const Element& element, hid_t stored) {
  if (!element.converted && !element.varying) return Id(CHECK_HDF5(H5Tcopy(stored)));
  Id unit = element.converted ? native_number(element.dtype) : base_of(stored);
  return element.varying ? Id(CHECK_HDF5(H5Tvlen_create(unit))) : std::move(unit);
}

}  // namespace safeio::hdf5
