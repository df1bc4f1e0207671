#include "storage/cache_ledger.h"

#include <libdeflate.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <filesystem>
#include <numeric>
#include <vector>

namespace safeio {
namespace {

namespace fs = std::filesystem;

constexpr auto kKindNames =
    std::to_array<std::string_view>({"decoded-", "fetched-", "index-", "entry-points-"});

/// Ranks the kinds by what a byte of each costs to make again.
int worth(CacheKind kind) { return std::array{0, 2, 3, 1}.at(static_cast<size_t>(kind)); }

/// Files take whole blocks.
uint64_t on_disk(uint64_t bytes) { return (bytes + 4095) / 4096 * 4096; }

uint64_t on_disk(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 ? on_disk(static_cast<uint64_t>(status.st_size)) : 0;
}

/// A link is not followed, so that eviction stays within the cache.
std::vector<std::string> paths_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code failure;
  if (fs::is_symlink(folder, failure)) return paths;
  for (fs::directory_iterator at(folder, failure), end; at != end; at.increment(failure))
    paths.push_back(at->path());
  return paths;
}

std::vector<Shelf> shelves_in(const std::string& root) {
  std::vector<Shelf> shelves;
  for (const std::string& path : paths_in(root + "/.")) {
    const std::string name = fs::path(path).filename();
    for (size_t kind = 0; kind < kKindNames.size(); ++kind) {
      if (!name.starts_with(kKindNames[kind])) continue;
      Shelf shelf{static_cast<CacheKind>(kind), 0};
      std::from_chars(name.data() + kKindNames[kind].size(), name.data() + name.size(),
                      shelf.data_set, 16);
      std::error_code ignored;
      if (shelf.folder(root).ends_with(name) && !fs::is_symlink(path, ignored))
        shelves.push_back(shelf);
    }
  }
  return shelves;
}

int set_lock(const Descriptor& file, int type, uint64_t start, uint64_t length) {
  flock lock{};
  lock.l_type = static_cast<short>(type);
  lock.l_whence = SEEK_SET;
  lock.l_start = static_cast<off_t>(start % (uint64_t{1} << 62));
  lock.l_len = static_cast<off_t>(length);
  return ::fcntl(file.get(), F_OFD_SETLK, &lock) == 0 ? 0 : errno;
}

template <class Book>
uint64_t checksum_of(const Book& book) {
  return libdeflate_crc32(1, book.bytes.data(), sizeof book.bytes);
}

}  // namespace

std::string hex_name(uint64_t number) {
  std::string name(16, '0');
  for (size_t i = 0; i < name.size(); ++i) name[15 - i] = "0123456789abcdef"[number >> 4 * i & 15];
  return name;
}

std::string Shelf::folder(const std::string& root) const {
  return root + "/" + std::string(kKindNames[static_cast<size_t>(kind)]) + hex_name(data_set);
}

std::string Shelf::bucket(const std::string& root, uint64_t hash) const {
  return folder(root) + "/" + hex_name(hash % kBuckets).substr(14);
}

std::optional<CacheLock> CacheLock::attempt(const std::string& root, uint64_t number, bool shared) {
  CacheLock lock;
  lock.shared_ = shared;
  lock.file_ = Descriptor(root + "/ledger", O_RDWR | O_CREAT | O_NOFOLLOW);
  lock.failure_ = lock.file_ ? set_lock(lock.file_, shared ? F_RDLCK : F_WRLCK, number, 1) : errno;
  if (lock.file_ && lock.failure_ == EAGAIN) return std::nullopt;
  return lock;
}

// Closing is not enough: a child that was forked meanwhile would hold the lock on. For a shared
// one, that is as it should be.
CacheLock::~CacheLock() {
  if (file_ && !shared_) set_lock(file_, F_UNLCK, 0, 0);
}

CacheLedger::CacheLedger(const std::string& root, CacheLock lock)
    : root_(root), lock_(std::move(lock)) {
  const bool whole = ::pread(lock_.file().get(), &book_, sizeof book_, 0) == sizeof book_;
  if (!whole || book_.checksum != checksum_of(book_)) recount(true);
}

CacheLedger::~CacheLedger() {
  book_.checksum = checksum_of(book_);
  // If this fails, so does the checksum, or the counts stray.
  [[maybe_unused]] const ssize_t written = ::pwrite(lock_.file().get(), &book_, sizeof book_, 0);
}

bool CacheLedger::add(const Shelf& shelf, uint64_t hash, uint64_t bytes,
                      std::optional<uint64_t> size) {
  const uint64_t limit = size ? *size : half_of_the_room();
  bytes = on_disk(bytes);
  const uint64_t allowed = bytes <= limit ? limit - bytes : limit;
  if (total() > allowed) recount(false);
  if (total() > allowed) {
    std::vector<std::tuple<bool, bool, int, CacheKind, fs::file_time_type, uint64_t>> victims;
    for (const Shelf& other : shelves_in(root_)) {
      const bool idle = other.data_set != shelf.data_set && CacheLock::attempt(root_, other.lock());
      std::error_code ignored;
      if (idle || worth(other.kind) < worth(shelf.kind)) {
        victims.emplace_back(other.kind == CacheKind::Index, !idle, worth(other.kind), other.kind,
                             fs::last_write_time(other.folder(root_), ignored), other.data_set);
      }
    }
    std::ranges::sort(victims);
    // With some room to spare, so that the next entries need no eviction of their own.
    const uint64_t spare = std::min<uint64_t>(allowed / 16, 64 << 20);
    for (const auto& [is_index, busy, rank, kind, used, data_set] : victims) {
      if (total() > allowed) evict({kind, data_set}, allowed - spare);
    }
    if (size) evict(shelf, limit);  // An earlier run may have had a larger size.
  }
  if (total() + bytes > limit) return false;
  book_.bytes[hash % Shelf::kBuckets] += bytes;
  return true;
}

void CacheLedger::remove(const std::string& path, uint64_t hash) {
  const uint64_t bytes = on_disk(path);
  uint64_t& count = book_.bytes[hash % Shelf::kBuckets];
  if (::unlink(path.c_str()) == 0) count -= std::min(count, bytes);
}

uint64_t CacheLedger::total() const { return std::reduce(book_.bytes.begin(), book_.bytes.end()); }

uint64_t CacheLedger::half_of_the_room() const {
  struct statvfs disk{};
  if (::fstatvfs(lock_.file().get(), &disk) != 0) return 0;
  return (disk.f_bavail * disk.f_frsize + total()) / 2;
}

void CacheLedger::recount(bool all) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
  const std::vector<Shelf> shelves = shelves_in(root_);
  for (size_t done = 0; done < Shelf::kBuckets; ++done) {
    const uint64_t bucket = book_.next_to_recount++ % Shelf::kBuckets;
    book_.bytes[bucket] = 0;
    for (const Shelf& shelf : shelves) {
      for (const std::string& path : paths_in(shelf.bucket(root_, bucket)))
        book_.bytes[bucket] += on_disk(path);
    }
    if (!all && std::chrono::steady_clock::now() > end) return;
  }
}

void CacheLedger::evict(const Shelf& shelf, uint64_t down_to) {
  for (uint64_t bucket = 0; bucket < Shelf::kBuckets; ++bucket) {
    if (total() <= down_to) return;
    const std::string folder = shelf.bucket(root_, bucket);
    for (const std::string& path : paths_in(folder)) {
      if (total() > down_to) remove(path, bucket);
    }
    ::rmdir(folder.c_str());
  }
  ::rmdir(shelf.folder(root_).c_str());
}

}  // namespace safeio
