#include "storage/remote.h"

#include <algorithm>
#include <set>

#include "base/fork_safe_mutex.h"
#include "storage/cached_range.h"
#include "storage/errand.h"
#include "storage/pages.h"
#include "storage/terms.h"

namespace safeio {
namespace {

constexpr uint64_t kFirstScan = 1 << 20, kLargestScan = 16 << 20, kMostScanned = 256 << 20;

/// Guards every object's scanned pieces. Never destroyed, since a helper may outlive the program.
ForkSafeMutex& scanned_mutex = *new ForkSafeMutex;
std::atomic<uint64_t> scanned_bytes = 0;
std::atomic<bool> opened_any = false;

/// New memory would otherwise fault page by page, on the one thread that all requests share.
void fault_in(std::span<uint8_t> memory) {
  constexpr size_t kPage = 4096;
  for (size_t at = 0; at < memory.size(); at += kPage) memory[at] = 0;
}

/// The right to fetch a page. While it is held, this thread's read is kept as it is.
class PageClaim {
 public:
  PageClaim(const Storage& storage, uint64_t offset) : key_(&storage, offset, fork_generation()) {
    const std::lock_guard lock(scanned_mutex);
    held = claims().insert(key_).second;
  }
  ~PageClaim() {
    const std::lock_guard lock(scanned_mutex);
    if (std::exchange(held, false)) claims().erase(key_);
  }
  PageClaim(const PageClaim&) = delete;
  PageClaim& operator=(const PageClaim&) = delete;

  static inline thread_local bool held = false;

 private:
  using Key = std::tuple<const Storage*, uint64_t, unsigned>;

  static std::set<Key>& claims() {
    static auto& all = *new std::set<Key>;
    return all;
  }

  Key key_;
};

}  // namespace

RemoteStorage::RemoteStorage(std::string name) : Storage(std::move(name)) { opened_any = true; }

bool RemoteStorage::any_was_opened() { return opened_any; }

RemoteStorage::~RemoteStorage() {
  for (const auto& entry : scanned_) scanned_bytes -= entry.second.piece->size;
}

size_t RemoteStorage::copy_scanned(uint64_t offset, std::span<uint8_t> into, bool take) {
  size_t done = 0;
  while (done < into.size() && scanned_bytes > 0) {
    std::unique_lock lock(scanned_mutex);
    auto entry = scanned_.upper_bound(offset + done);
    if (entry == scanned_.begin()) break;
    const std::shared_ptr<const Piece> piece = (--entry)->second.piece;
    const uint64_t skipped = offset + done - entry->first;
    if (skipped >= piece->size) break;
    const size_t count = std::min<uint64_t>(piece->size - skipped, into.size() - done);
    entry->second.taken += take ? count : 0;
    if (take && entry->second.taken >= piece->size - piece->size / 32) {
      scanned_bytes -= piece->size;
      scanned_.erase(entry);
    }
    lock.unlock();
    std::memcpy(into.data() + done, piece->data + skipped, count);
    done += count;
  }
  return done;
}

bool RemoteStorage::read_at_once(uint64_t offset, void* into, size_t count) {
  return copy_scanned(offset, {static_cast<uint8_t*>(into), count}, false) == count;
}

size_t RemoteStorage::read(uint64_t offset, void* into, size_t count) {
  count = std::min<uint64_t>(count, opened_.size - std::min(offset, opened_.size));
  const std::span bytes(static_cast<uint8_t*>(into), count);
  const size_t done = copy_scanned(offset, bytes, false);
  if (done < count && PageClaim::held) {
    const auto page = std::make_shared<Piece>(count);
    read_cached(offset, {page->data, count}, false);
    std::memcpy(into, page->data, count);
    const std::lock_guard lock(scanned_mutex);
    if (scanned_bytes > kMostScanned && !scanned_.empty())
      scanned_bytes -= scanned_.extract(scanned_.begin()).mapped().piece->size;
    if (scanned_.emplace(offset, Scanned{page}).second) scanned_bytes += count;
  } else if (done < count && scans_ > 0) {
    scan_on(offset + done, bytes.subspan(done));
  } else if (done < count) {
    read_cached(offset + done, bytes.subspan(done), false);
  }
  return count;
}

void RemoteStorage::read_bulk(uint64_t offset, std::span<uint8_t> into) {
  fault_in(into);
  // The cache must get them too, or a later process would fetch them.
  const size_t done = own_terms().cache ? 0 : copy_scanned(offset, into, true);
  if (done < into.size()) read_cached(offset + done, into.subspan(done), true);
}

void RemoteStorage::scan_on(uint64_t offset, std::span<uint8_t> into) {
  // From a round number, so that the pieces of a scan that takes short steps leave no holes.
  const uint64_t start = offset / kFirstScan * kFirstScan;
  const uint64_t least = (offset + into.size() + kFirstScan - 1) / kFirstScan * kFirstScan;
  const uint64_t end = std::max(least, start + std::clamp(start, kFirstScan, kLargestScan));
  const auto piece = std::make_shared<Piece>(std::min(end, opened_.size) - start);
  read_cached(start, {piece->data, piece->size}, true);
  std::memcpy(into.data(), piece->data + (offset - start), into.size());

  const std::lock_guard lock(scanned_mutex);
  const auto drop = [&](auto entry) {
    scanned_bytes -= entry->second.piece->size;
    scanned_.erase(entry);
  };
  if (const auto same = scanned_.find(start); same != scanned_.end()) drop(same);
  const auto added = scanned_.emplace(start, Scanned{piece}).first;
  scanned_bytes += piece->size;
  if ((scanned_bytes > kMostScanned || own_terms().cache) && added != scanned_.begin())
    drop(std::prev(added));
}

void RemoteStorage::read_cached(uint64_t offset, std::span<uint8_t> into, bool bulk) {
  const std::shared_ptr<DiskCache>& cache = own_terms().cache;
  if (!cache || cache_key_.empty()) return fetch(offset, into);
  const CachedObject object{*cache, cache_key_, opened_.size,
                            [this](uint64_t start, std::span<uint8_t> to) { fetch(start, to); }};
  read_through_cache(object, offset, into, bulk);
}

Scanning::Scanning(const File& file)
    : storage_(std::dynamic_pointer_cast<RemoteStorage>(file.storage())) {
  if (storage_) ++storage_->scans_;
}

Scanning::~Scanning() {
  if (!storage_ || --storage_->scans_ > 0 || scanned_bytes <= kMostScanned) return;
  // Or each of many files would keep its last piece.
  const std::lock_guard lock(scanned_mutex);
  if (storage_->scanned_.empty()) return;
  const auto last = std::prev(storage_->scanned_.end());
  if (last->first + last->second.piece->size < storage_->opened_.size) return;
  scanned_bytes -= last->second.piece->size;
  storage_->scanned_.erase(last);
}

void read_page(const File& file, uint64_t offset, std::span<uint8_t> into) {
  if (!is_url(file.path())) return file.read(offset, into.data(), into.size());
  const std::shared_ptr<Storage>& storage = file.storage();
  const size_t count = into.size();
  if (storage->read_at_once(offset, into.data(), count)) return;
  const auto piece = blocking(
      file.path(),
      [=] {
        auto page = std::make_shared<Piece>(count);
        // It polls, since a condition would not survive a fork.
        for (; !storage->read_at_once(offset, page->data, count);
             std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
          if (crew_role()) check_stop();
          const PageClaim claim(*storage, offset);
          if (!PageClaim::held) continue;
          storage->read(offset, page->data, count);
          break;
        }
        return page;
      },
      count);
  std::memcpy(into.data(), piece->data, count);
}

std::string path_from(std::string_view root, std::string_view name, std::string_view access) {
  if (!is_url(name))
    return std::string(name.starts_with('/') ? std::string_view() : root).append(name);
  const size_t colon = name.find("://"), plus = access.find('+');
  const bool lent = plus == 0 || (plus == colon && name.starts_with(access.substr(0, plus)));
  return std::string(name).insert(colon, lent ? access.substr(plus) : std::string_view());
}

}  // namespace safeio
