#pragma once

#include "sources/source.h"

namespace safeio {

/// A source whose samples may be ones that no worker can make itself, such as those that Python
/// supplies. A run then has all of them fetched ahead, whether or not reads seem slow.
class FetchingSource : public Source {
 public:
  using Source::Source;

  /// How many threads are to fetch at once, or 0 if the workers can read after all.
  [[nodiscard]] virtual size_t fetchers() const = 0;

  /// For a source that reads whole blocks: how many samples ahead they are to be. Otherwise 0.
  [[nodiscard]] virtual size_t reach() const { return 0; }
};

inline size_t fetchers_of(const Source& source) {
  const auto* fetching = dynamic_cast<const FetchingSource*>(&source);
  return fetching != nullptr ? fetching->fetchers() : 0;
}

inline size_t reach_of(const Source& source) {
  const auto* fetching = dynamic_cast<const FetchingSource*>(&source);
  return fetching != nullptr ? fetching->reach() : 0;
}

}  // namespace safeio
