#pragma once

#include <atomic>

#include "base/fork_safe_mutex.h"
#include "errors/error.h"
#include "storage/cache_entry.h"
#include "storage/cache_ledger.h"

namespace safeio {

/// One shelf of the folder `cache_dir`: the entries of one kind, for one data set. Any number of
/// threads and processes may use the folder, and anyone may delete it. Nothing here throws an
/// Error: what goes wrong is a miss, or an entry that isn't kept.
///
/// To make room it evicts data sets that no process has open, and then entries of a cheaper kind.
/// After that it stops adding, since the oldest entries are those that the next epoch needs.
class DiskCache {
 public:
  /// `data_set` and the keys may be any bytes. Keys are stored as they are, so keep secrets out.
  /// `size` bounds the whole folder. Without one, it takes half of the room that the disk has.
  DiskCache(const std::string& folder, std::optional<uint64_t> size, std::string_view data_set,
            CacheKind kind);

  [[nodiscard]] std::optional<CacheEntry> find(std::string_view key) const;

  /// False for a while after an entry didn't fit, or couldn't be written. Making one can be spared.
  [[nodiscard]] bool takes_more() const;

  /// Stores `parts`, joined, in place of any entry with that key. Returns whether it did.
  bool keep(std::string_view key, std::span<const Bytes> parts);

  /// The right to make an entry, so that a machine makes it once: nothing while another thread or
  /// process has it. It ends with its holder. Look for the entry again after getting it.
  [[nodiscard]] std::optional<CacheLock> try_claim(std::string_view key);

 private:
  [[nodiscard]] uint64_t hash_of(std::string_view key) const;
  void mark_in_use();
  void fail(int error_number);

  std::string root_;
  std::optional<uint64_t> size_;
  Shelf shelf_;
  std::atomic<int64_t> closed_until_ = 0;
  std::atomic<bool> has_failed_ = false;
  ForkSafeMutex mutex_;
  std::optional<CacheLock> in_use_;
};

/// Why a cache could not be written, once for each `DiskCache` that met with that.
std::optional<Notice> take_cache_trouble();

}  // namespace safeio
