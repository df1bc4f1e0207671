#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "base/dtype.h"

namespace safeio::hdf5 {

class Dataset;

/// What netCDF's attributes say about stored numbers. By default it only makes floats of them.
struct Packing {
  std::vector<long double> missing;
  long double least = -std::numeric_limits<long double>::infinity(), most = -least;
  double scale = 1, offset = 0;

  /// `to` is float32 or float64. `from` is not float16.
  void undo(DType from, const uint8_t* stored, size_t count, DType to, uint8_t* into) const;
};

/// Reads a dataset's attributes as netCDF4 does. It makes `stored` unsigned if they say so, and
/// sets `delivered`. Nothing if the numbers stand for themselves.
std::optional<Packing> packing_of(const Dataset& dataset, DType& stored, DType& delivered);

}  // namespace safeio::hdf5
