#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/fork_safe_mutex.h"

namespace safeio::shards {

/// The keys of samples, from their reading until their batch is handed out. An index has none, and
/// so stays small. Those that nobody takes are forgotten in time. Safe across threads and fork.
class RecentKeys {
 public:
  void put(int64_t position, const std::string& key) {
    constexpr size_t kMost = 1 << 16;
    const std::lock_guard lock(mutex_);
    if (newer_.size() >= kMost) older_ = std::exchange(newer_, {});
    Entry& entry = newer_[position];
    if (!key.empty()) entry.key = key;
    ++entry.reads;
  }

  std::optional<std::string> find(int64_t position, bool take) {
    const std::lock_guard lock(mutex_);
    for (Entries* entries : {&newer_, &older_}) {
      const auto entry = entries->find(position);
      if (entry == entries->end()) continue;
      std::string key = entry->second.key;
      if (take && --entry->second.reads == 0) entries->erase(entry);
      return key;
    }
    return std::nullopt;
  }

 private:
  struct Entry {
    std::string key;  ///< Empty if reading failed before it was known.
    size_t reads = 0;
  };
  using Entries = std::unordered_map<int64_t, Entry>;

  ForkSafeMutex mutex_;
  Entries newer_, older_;
};

}  // namespace safeio::shards
