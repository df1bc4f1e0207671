#pragma once

#include <vector>

#include "sources/hdf5/open.h"

namespace safeio::hdf5 {

/// Where a chunk is stored.
struct ChunkPlace {
  uint64_t offset = 0;
  uint32_t size = 0;     ///< 0 for a chunk that was never written.
  uint32_t skipped = 0;  ///< A bit for each filter that the writer left out.
};

/// The places of all the chunks of a dataset, with which they are read outside HDF5's lock.
class ChunkTable {
 public:
  ChunkTable() = default;

  /// Stays empty where HDF5 cannot list the chunks both quickly and rightly. The caller holds the
  /// Lock.
  ChunkTable(hid_t dataset, const Header& header);

  [[nodiscard]] bool empty() const { return places_.empty(); }

  /// The chunk that holds the element at `at`, which has an entry for each axis.
  [[nodiscard]] const ChunkPlace& find(const hsize_t* at) const { return places_[number_of(at)]; }

 private:
  [[nodiscard]] size_t number_of(const hsize_t* at) const;
  bool add(const hsize_t* at, unsigned skipped, haddr_t offset, hsize_t size) noexcept;
  bool fill(hid_t dataset, hid_t space);

  Dims chunk_, grid_;
  std::vector<ChunkPlace> places_;
};

}  // namespace safeio::hdf5
