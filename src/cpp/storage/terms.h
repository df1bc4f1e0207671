#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <utility>

namespace safeio {

class DiskCache;

/// How a thread reads URLs. The threads and the errands that it starts inherit its terms, so that a
/// loader's options reach storage without passing through any source.
struct Terms {
  std::optional<std::chrono::duration<double>> timeout;  ///< For a read with all its tries.
  std::shared_ptr<DiskCache> cache;
  bool remote = false;  ///< Whether a run is to gather its ranges into large requests.
};

/// The calling thread's.
inline Terms& own_terms() {
  thread_local Terms terms;
  return terms;
}

}  // namespace safeio
