#pragma once

#include "sources/hdf5/format/messages.h"

namespace safeio::hdf5 {

/// Where a chunk is stored.
struct ChunkPlace {
  uint64_t address = kNone;  ///< kNone for a chunk that was never written.
  uint64_t size = 0;
  uint32_t skipped = 0;  ///< A bit for each filter that the writer left out.
};

/// Finds chunks one at a time, so that a damaged node costs only the chunks below it. Thread-safe.
class ChunkIndex {
 public:
  ChunkIndex() = default;
  ChunkIndex(const Volume& volume, const Layout& layout, const Space& space, bool filtered);

  /// `place` counts chunks along each axis.
  [[nodiscard]] ChunkPlace find(Access& access, const Dims& place) const;

 private:
  [[nodiscard]] Files::Node old_node(Access& access, uint64_t address) const;
  [[nodiscard]] ChunkPlace in_old_tree(Access& access, const Dims& place) const;
  [[nodiscard]] ChunkPlace in_tree(Access& access, const Dims& place) const;
  [[nodiscard]] ChunkPlace entry(Bytes bytes) const;

  Volume volume_;
  Layout layout_;
  bool filtered_ = false;
  uint64_t chunk_bytes_ = 0;
  Dims steps_;  ///< Between the numbers that the arrays give to chunks.
};

}  // namespace safeio::hdf5
