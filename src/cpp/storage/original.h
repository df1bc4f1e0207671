#pragma once

#include <atomic>

#include "base/fork_safe_mutex.h"
#include "storage/storage.h"
#include "storage/tripwire.h"

namespace safeio {

/// What a file was when its source opened: the one judge of whether it has changed since.
class Original {
 public:
  /// Reads a little of `storage`, and so may block. `mutex` guards it, and may be shared.
  Original(Storage& storage, std::shared_ptr<ForkSafeMutex> mutex);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] uint64_t size() const { return size_; }

  /// Whether a file with this stamp is known to hold the original's bytes.
  [[nodiscard]] bool accepts(const Stamp& now) const;

  /// Throws a Storage error unless `storage` still holds the original's bytes. It may block.
  void check(Storage& storage);

 private:
  /// The file, when it was last known to be unchanged.
  struct Accepted {
    Accepted(const Storage& storage, const Stamp& stamp);

    Stamp stamp;
    Tripwire writes, attributes;
  };

  void judge(Storage& storage, const Accepted& before, const Accepted& now);

  std::string name_;
  uint64_t size_;
  uint32_t fingerprint_;
  std::shared_ptr<ForkSafeMutex> mutex_;
  Accepted accepted_;
  std::atomic<bool> written_over_ = false;
};

/// A warning about the latest file that may have been written to, once.
std::optional<Notice> take_doubt();

}  // namespace safeio
