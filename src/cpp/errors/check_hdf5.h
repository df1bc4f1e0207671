#pragma once

#include <string_view>
#include <type_traits>

#include "errors/error.h"

namespace safeio {

/// Empties this thread's HDF5 error stack and throws it: as an HDF5 Error, or as std::bad_alloc.
/// It must come before any other HDF5 call, which would clear the stack.
[[noreturn]] void throw_hdf5_error(std::string_view call);

/// HDF5 reports failure by a negative result or, where the result is a size_t, by zero.
template <class Result>
Result checked_hdf5(Result result, std::string_view call) {
  if constexpr (std::is_unsigned_v<Result>) {
    if (result == 0) throw_hdf5_error(call);
  } else {
    if (result < 0) throw_hdf5_error(call);
  }
  return result;
}

}  // namespace safeio

/// The result of an HDF5 call, or our exception. The caller holds an `hdf5::Lock`.
#define CHECK_HDF5(...) ::safeio::checked_hdf5((__VA_ARGS__), #__VA_ARGS__)
