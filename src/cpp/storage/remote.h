#pragma once

#include <atomic>
#include <map>
#include <span>

#include "storage/fetched.h"
#include "storage/file.h"

namespace safeio {

/// An object behind a URL. Each request costs, so reads are served from what a scan left in memory,
/// and from the disk cache of the thread's `Terms`. A subclass moves the bytes.
class RemoteStorage : public Storage {
 public:
  explicit RemoteStorage(std::string name);
  ~RemoteStorage() override;

  /// Lets a process that reads only local files skip all planning.
  static bool any_was_opened();

  Stamp stamp() final { return opened_; }  // A read of another version fails by itself.
  bool stamp_is_at_hand() final { return true; }
  size_t read(uint64_t offset, void* into, size_t count) final;
  bool read_at_once(uint64_t offset, void* into, size_t count) final;

  /// Reads a range whose neighbours will be wanted too, by someone: the cache takes whole cells.
  void read_bulk(uint64_t offset, std::span<uint8_t> into);

 protected:
  /// Fills `into`, which lies within the object, or throws.
  virtual void fetch(uint64_t offset, std::span<uint8_t> into) = 0;

  std::string cache_key_;  ///< Names this version in any process. If empty, nothing is cached.

 private:
  friend class Scanning;

  struct Scanned {
    std::shared_ptr<const Piece> piece;
    uint64_t taken = 0;  ///< By bulk reads. Once they have had most of it, it goes.
  };

  size_t copy_scanned(uint64_t offset, std::span<uint8_t> into, bool take);
  void scan_on(uint64_t offset, std::span<uint8_t> into);
  void read_cached(uint64_t offset, std::span<uint8_t> into, bool bulk);

  std::atomic<int> scans_ = 0;
  std::map<uint64_t, Scanned> scanned_;
};

/// While it lives, small reads of a remote file fetch the megabytes that follow. Up to 256 MiB of
/// those stay for the first epoch.
class Scanning {
 public:
  explicit Scanning(const File& file);
  ~Scanning();
  Scanning(const Scanning&) = delete;
  Scanning& operator=(const Scanning&) = delete;

 private:
  std::shared_ptr<RemoteStorage> storage_;
};

/// While it lives, what this thread opens is one sample, whose bytes may come with the opening.
class OpeningSample {
 public:
  OpeningSample() { active = true; }
  ~OpeningSample() { active = false; }
  OpeningSample(const OpeningSample&) = delete;
  OpeningSample& operator=(const OpeningSample&) = delete;

  static inline thread_local bool active = false;
};

/// A file that a list or a table names. `access` is from Python's `lent_access`.
std::string path_from(std::string_view root, std::string_view name, std::string_view access);

}  // namespace safeio
