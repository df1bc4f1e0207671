#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "storage/descriptor.h"

namespace safeio {

/// What the disk cache holds. The numbers go into the names of entries.
enum class CacheKind { Decoded, Fetched, Index, EntryPoints };

/// A folder of the cache. Its entries are spread over `kBuckets` folders, by their keys' hashes.
struct Shelf {
  static constexpr size_t kBuckets = 256;

  CacheKind kind;
  uint64_t data_set;

  [[nodiscard]] std::string folder(const std::string& root) const;
  [[nodiscard]] std::string bucket(const std::string& root, uint64_t hash) const;

  /// The lock that every user of the shelf shares.
  [[nodiscard]] uint64_t lock() const { return data_set + static_cast<uint64_t>(kind); }
};

/// A numbered lock on a cache. It is a byte of the ledger's file, so it dies with its holder.
class CacheLock {
 public:
  /// Nothing if another holds it. Where the file cannot be opened or locked, it locks nothing, and
  /// `failure` says why.
  static std::optional<CacheLock> attempt(const std::string& root, uint64_t number,
                                          bool shared = false);

  CacheLock(CacheLock&&) noexcept = default;
  CacheLock& operator=(CacheLock&&) noexcept = default;
  ~CacheLock();

  [[nodiscard]] int failure() const { return failure_; }
  [[nodiscard]] const Descriptor& file() const { return file_; }

 private:
  CacheLock() = default;

  Descriptor file_;
  int failure_ = 0;
  bool shared_ = false;
};

/// The bytes that a cache's files take, counted for each bucket. One thread on the machine has it
/// at a time, and only that one makes or removes files. The counts may stray, since processes get
/// killed and files deleted; so some are made again whenever the cache seems full.
class CacheLedger {
 public:
  static constexpr uint64_t kLock = 0;

  CacheLedger(const std::string& root, CacheLock lock);
  ~CacheLedger();
  CacheLedger(const CacheLedger&) = delete;
  CacheLedger& operator=(const CacheLedger&) = delete;

  /// Counts a new file of `bytes` on `shelf`, if room can be made for it within `size`.
  bool add(const Shelf& shelf, uint64_t hash, uint64_t bytes, std::optional<uint64_t> size);

  /// Removes a file of the bucket of `hash`, if it is there.
  void remove(const std::string& path, uint64_t hash);

 private:
  [[nodiscard]] uint64_t total() const;
  [[nodiscard]] uint64_t half_of_the_room() const;
  void recount(bool all);
  void evict(const Shelf& shelf, uint64_t down_to);

  const std::string& root_;
  CacheLock lock_;
  struct {
    uint64_t checksum = 0, next_to_recount = 0;
    std::array<uint64_t, Shelf::kBuckets> bytes{};
  } book_;
};

/// A number as 16 hexadecimal digits.
std::string hex_name(uint64_t number);

}  // namespace safeio
