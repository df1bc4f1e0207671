#pragma once

#include <string>

#include "sources/hdf5/format/access.h"

namespace safeio::hdf5 {

/// The names of an older group's links, or of external files.
class LocalHeap {
 public:
  LocalHeap(Access& access, const Volume& volume, uint64_t address);

  std::string text(uint64_t offset);

 private:
  Buffer bytes_;
  uint64_t given_ = 0;
};

/// Where an object of a global heap lies. `id` is at its collection's address and its number.
Extent find_in_global_heap(Access& access, const Volume& volume, Cursor id);

/// Where the items of a sequence or a string of varying length lie, given what is stored for it.
/// Throws unless the heap agrees on their size, and that is within the limit for a record.
Extent find_sequence(Access& access, const Volume& volume, Bytes stored, uint64_t item_bytes);

}  // namespace safeio::hdf5
