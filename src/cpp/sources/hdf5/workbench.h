#pragma once

#include <vector>

#include "sources/hdf5/filters/unfilter.h"
#include "sources/hdf5/format/access.h"

namespace safeio::hdf5 {

/// One thread's means of reading.
struct Workbench : Access {
  using Access::Access;

  /// Adds word of rows with no data behind them, the first time that there is any.
  void tell(std::vector<Notice>& notices) {
    if (!has_news()) return;
    notices.push_back(*files.unwritten());
    told = true;
  }
  [[nodiscard]] bool has_news() const { return !told && files.unwritten() != nullptr; }

  Unfilter unfilter;
  Scratch stored, dense, converted, spare, piece;
  Scratch chunk;
  uint8_t* chunk_bytes = nullptr;
  Files::Key chunk_key{};  ///< The file, the address and the size of what `chunk` holds.
  Volume origin;           ///< The file that the last elements came from, which has their heap.
  Dims place;
  bool told = false;
};

/// Where elements are read to.
struct Target {
  uint8_t* into;      ///< Null to have their bytes fetched, and no more.
  const Dims& steps;  ///< For each axis, the bytes between its elements there.
  bool keep = false;  ///< Whether to keep what lies around them, for all threads.
};

}  // namespace safeio::hdf5
