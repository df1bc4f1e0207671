#pragma once

#include <map>

#include "sources/hdf5/format/messages.h"

namespace safeio::hdf5 {

/// Where a group keeps its links, and an object its attributes, once they are many.
class FractalHeap {
 public:
  FractalHeap(Access& access, const Volume& volume, uint64_t address);

  /// The object that a heap ID stands for.
  Buffer get(Bytes id);

 private:
  /// How a block or a huge object is stored, in a heap with filters.
  struct Filtered {
    uint64_t size = 0;
    uint32_t skipped = 0;
  };

  Filtered take_filtered(Cursor& at) const;
  Buffer read(uint64_t address, uint64_t size, Filtered stored);
  Buffer managed(uint64_t offset, uint64_t size);
  Buffer huge(Cursor id);
  [[nodiscard]] uint64_t most_bytes() const;  ///< That a sound heap in this file could hold.
  [[nodiscard]] uint64_t block_bytes(uint64_t row) const;

  Access& access_;
  Volume volume_;
  size_t id_bytes_ = 0, offset_bytes_ = 0, size_bytes_ = 0;
  bool checksummed_ = false;
  uint64_t huge_index_ = kNone, root_ = kNone, root_rows_ = 0;
  uint64_t width_ = 0, first_bytes_ = 0, most_direct_bytes_ = 0;
  std::vector<Filter> filters_;
  Filtered root_stored_;
  std::map<uint64_t, Buffer> blocks_;
  uint64_t bytes_read_ = 0, bytes_given_ = 0;
};

}  // namespace safeio::hdf5
