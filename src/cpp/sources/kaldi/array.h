#pragma once

#include <vector>

#include "base/dtype.h"
#include "sources/kaldi/cursor.h"
#include "sources/source.h"

namespace safeio::kaldi {

/// What a matrix or a vector is, apart from its values. A vector's length is its `rows`.
struct Form {
  DType dtype = kFloat32;
  bool matrix = false;
  bool text = false;  ///< Text has no type, and one line of it may be a vector or a matrix's row.
  int64_t rows = 0, cols = 1;
};

/// The values of one array, row by row, with memory that is kept for the next.
struct Values {
  /// In `owned`, or in the cursor's window, where they last only until it next moves.
  Bytes bytes;
  std::vector<uint8_t> owned;
  /// The type that is wanted, and that text is read as.
  DType dtype = kFloat32;
  /// If set, a large plain array of that type is left in the file, and `bytes` is empty.
  Deferred* deferred = nullptr;

  /// Makes `bytes` that many values, which the caller must set.
  template <class T>
  T* allocate(size_t count) {
    if (owned.size() < count * sizeof(T)) owned.resize(count * sizeof(T));
    bytes = {owned.data(), count * sizeof(T)};
    return reinterpret_cast<T*>(owned.data());
  }

  /// Makes `bytes` independent of the cursor.
  void keep();
};

/// Reads a matrix or a vector of any kind. Without `values`, it steps over what it can.
Form read_array(Cursor& cursor, Values* values);

/// Reads the integer vector that is a table's value, such as an alignment.
Form read_integers(Cursor& cursor, Values* values);

}  // namespace safeio::kaldi
