#include "storage/disk_cache.h"

#include <sys/stat.h>

#include <chrono>
#include <filesystem>
#include <thread>

namespace safeio {
namespace {

using Clock = std::chrono::steady_clock;

/// The number is the format's version. Another version has a folder of its own.
constexpr const char* kRoot = "/safeio-1";
constexpr auto kPause = std::chrono::seconds(5);
constexpr auto kWaitForLedger = std::chrono::milliseconds(500);

std::atomic<Notice*> trouble = nullptr;

/// FNV-1a, stirred so that the low bits depend on all. Entries hold their keys, so a collision is
/// only a miss.
uint64_t hash_text(std::string_view text, uint64_t hash = 0xCBF29CE484222325) {
  for (const char letter : text) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001B3;
  return hash ^ hash >> 32;
}

int make_folders(const std::string& path) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  return failure.value();
}

int write_fully(const Descriptor& file, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) bytes = bytes.subspan(static_cast<size_t>(written));
  }
  return 0;
}

std::optional<CacheLock> wait_for_ledger(const std::string& root) {
  for (const auto end = Clock::now() + kWaitForLedger; Clock::now() < end;) {
    if (auto lock = CacheLock::attempt(root, CacheLedger::kLock)) return lock;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return std::nullopt;
}

}  // namespace

DiskCache::DiskCache(const std::string& folder, std::optional<uint64_t> size,
                     std::string_view data_set, CacheKind kind)
    : root_(folder + kRoot), size_(size), shelf_{kind, hash_text(data_set)} {
  mark_in_use();
}

std::optional<CacheEntry> DiskCache::find(std::string_view key) const {
  const uint64_t hash = hash_of(key);
  return CacheEntry::open(shelf_.bucket(root_, hash) + "/" + hex_name(hash), key);
}

bool DiskCache::takes_more() const {
  return Clock::now().time_since_epoch().count() >= closed_until_;
}

bool DiskCache::keep(std::string_view key, std::span<const Bytes> parts) {
  if (!takes_more()) return false;
  const uint64_t hash = hash_of(key);
  const std::string bucket = shelf_.bucket(root_, hash);
  const std::string path = bucket + "/" + hex_name(hash), draft = path + ".part";
  if (::access(bucket.c_str(), F_OK) != 0) mark_in_use();  // The folder may have been deleted.
  const std::optional<CacheLock> writing = CacheLock::attempt(root_, ~hash);
  if (!writing) return false;
  const std::vector<uint8_t> head = CacheEntry::head_for(key, parts);
  uint64_t bytes = head.size();
  for (const Bytes part : parts) bytes += part.size();

  // Returns nothing for an entry that there is no room for, and otherwise the system's error.
  const auto write = [&]() -> std::optional<int> {
    Descriptor file;
    {
      std::optional<CacheLock> lock = wait_for_ledger(root_);
      if (!lock) return std::nullopt;
      if (lock->failure() != 0) return lock->failure();
      CacheLedger ledger(root_, std::move(*lock));
      ledger.remove(draft, hash);  // Of a writer that was killed.
      ledger.remove(path, hash);
      if (!ledger.add(shelf_, hash, bytes, size_)) return std::nullopt;
      if (const int failure = make_folders(bucket)) return failure;
      // At its full size at once, so that a recount finds what was counted.
      file = Descriptor(draft, O_WRONLY | O_CREAT | O_EXCL);
      if (!file || ::ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) return errno;
    }
    if (const int failure = write_fully(file, head)) return failure;
    for (const Bytes part : parts) {
      if (const int failure = write_fully(file, part)) return failure;
    }
    return ::rename(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
  };
  const std::optional<int> failure = write();
  if (failure == 0) return true;
  ::unlink(draft.c_str());
  if (failure == ENOENT) return false;  // Someone is deleting the folder, as anyone may.
  closed_until_ = (Clock::now() + kPause).time_since_epoch().count();
  if (failure) fail(*failure);
  return false;
}

std::optional<CacheLock> DiskCache::try_claim(std::string_view key) {
  return CacheLock::attempt(root_, hash_of(key));
}

uint64_t DiskCache::hash_of(std::string_view key) const { return hash_text(key, shelf_.lock()); }

void DiskCache::mark_in_use() {
  make_folders(root_);
  ::utimensat(AT_FDCWD, shelf_.folder(root_).c_str(), nullptr, 0);  // The oldest is evicted first.
  std::optional<CacheLock> mark = CacheLock::attempt(root_, shelf_.lock(), true);
  const std::scoped_lock held(mutex_);
  if (mark) in_use_ = std::move(mark);
}

void DiskCache::fail(int error_number) {
  if (has_failed_.exchange(true)) return;
  auto notice = std::make_unique<Notice>(
      Notice{"cache", cat("cannot write to the cache in ", root_, ": ",
                          std::generic_category().message(error_number),
                          ". Batches are the same, but what is not cached takes longer.")});
  notice.reset(trouble.exchange(notice.release()));
}

std::optional<Notice> take_cache_trouble() {
  const std::unique_ptr<Notice> notice(trouble.exchange(nullptr));
  return notice ? std::optional(*notice) : std::nullopt;
}

}  // namespace safeio
