#pragma once

#include <string>
#include <vector>

#include "sources/hdf5/open.h"

namespace safeio::hdf5 {

/// The other files that the data of a virtual or external dataset lies in. Where one is out of
/// reach, HDF5 gives fill values without a word, so we look for ourselves.
struct Elsewhere {
  struct Piece {
    std::string path;
    uint64_t size = 0;  ///< Of the file.
    Box box;            ///< Bounds what it supplies. With no axes, that may be anything.
    bool raw = false;   ///< An external file, which HDF5 reads without the file driver.

    [[nodiscard]] bool supplies(const Box& wanted) const;
  };

  /// A run of an external dataset's bytes.
  struct Segment {
    size_t file = 0;  ///< Its number in the FileSet.
    uint64_t offset = 0, size = 0;
  };

  std::vector<Piece> pieces;
  std::vector<Segment> segments;
  std::string external_folder;  ///< Where the relative names of external files start from.
  Dims chunk;                   ///< The largest sides of the compressed chunks behind it, if any.
};

/// Throws unless all the data of a dataset can be reached and decoded. The caller is in a Session.
Elsewhere check_reachable(hid_t dataset, const Header& header, const Limits& limits,
                          uint64_t depth = 0);

}  // namespace safeio::hdf5
