#pragma once

#include <functional>
#include <utility>

#include "storage/remote.h"

namespace safeio {

/// While it lives, `Reader::will_need` on this thread fetches nothing, and only tells its ranges.
/// So whoever plans requests needs to know no format.
class Recording {
 public:
  using Hear = std::function<void(const File& file, uint64_t offset, uint64_t count)>;

  explicit Recording(Hear hear) : hear(std::move(hear)), outer_(std::exchange(active, this)) {}
  ~Recording() { active = outer_; }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  static inline thread_local Recording* active = nullptr;
  Hear hear;

  /// The ranges' sizes will decide a shuffle, which must not depend on what was read before. So it
  /// is to hear even of ranges that a reader has in memory.
  bool for_sizes = false;

 private:
  Recording* outer_;
};

/// For a thread that is in no run, and is about to read many ranges one after the other. The remote
/// ones that `wish` tells to `File::will_need` are fetched all at once, and stay while this lives.
class ReadAhead {
 public:
  explicit ReadAhead(const std::function<void()>& wish);

 private:
  Fetched fetched_;
  Fetched::Share share_{0};
  std::optional<Fetched::Scope> scope_;
};

}  // namespace safeio
