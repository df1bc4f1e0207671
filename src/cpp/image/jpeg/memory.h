#pragma once

#include <memory>

#include "storage/shared_store.h"

namespace safeio {

class DiskCache;
class SampleStore;

/// What is learnt about JPEGs for other processes too. All of it goes by a file's content.
struct JpegStores {
  std::shared_ptr<DiskCache> coefficients;
  std::shared_ptr<DiskCache> entry_points;  ///< Of the files whose coefficients are not kept.
  SharedStore
      among_ranks;  ///< Once joined, it takes entry points in place of a loader's own store.
};

/// Where a decoder may keep what it learns about one JPEG, to be faster the next time. Any of the
/// places may be null.
struct JpegMemory {
  SampleStore* own = nullptr;  ///< For its entry points, under `position`.
  int64_t position = 0;
  JpegStores* shared = nullptr;
};

}  // namespace safeio
