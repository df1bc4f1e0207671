#include "sources/hdf5/format/access.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "base/interrupt.h"
#include "storage/crew.h"
#include "storage/pages.h"

namespace safeio::hdf5 {

uint64_t Volume::place_of(uint64_t address) const {
  if (moves == nullptr) return address;
  const auto next = moves->upper_bound(address);
  if (next == moves->begin()) return address;
  const auto& [start, moved] = *std::prev(next);
  return address - start < moved.size ? moved.address + (address - start) : address;
}

const Moves* Files::keep(size_t file, Moves moves) {
  const std::lock_guard lock(mutex_);
  return &moves_.emplace(file, std::move(moves)).first->second;
}

Files::Node Files::find(const Key& key) {
  const std::lock_guard lock(mutex_);
  if (const auto found = recent_.find(key); found != recent_.end()) return found->second;
  auto old = older_.extract(key);
  if (!old) return nullptr;
  recent_bytes_ += old.mapped()->size();
  return recent_.insert(std::move(old)).position->second;
}

void Files::keep(const Key& key, Node node) {
  constexpr uint64_t kGenerationBytes = 32 << 20, kOverhead = 160;
  Nodes dropped;  // Freed outside the lock.
  const std::lock_guard lock(mutex_);
  recent_bytes_ += node->size() + kOverhead;
  recent_.emplace(key, std::move(node));
  if (recent_bytes_ < kGenerationBytes) return;
  dropped = std::exchange(older_, std::exchange(recent_, {}));
  recent_bytes_ = 0;
}

void Files::note_unwritten(Notice notice) {
  const std::lock_guard lock(mutex_);
  if (noted_) return;
  unwritten_ = std::move(notice);
  noted_ = true;
}

const File& Access::file(size_t number) {
  if (file_ && number != number_) verify();
  if (!file_) file_ = files.set.open(number);
  number_ = number;
  return *file_;
}

void Access::verify() {
  if (const auto file = std::exchange(file_, nullptr)) file->check_unchanged();
}

Buffer Access::read(const Volume& volume, uint64_t address, uint64_t count, std::string_view part) {
  constexpr uint64_t kPage = 16 << 10;
  address = volume.place_of(address);
  if (!volume.holds(address, count)) throw_damaged(part, "it lies outside the file");
  if (constexpr uint64_t kMost = 1 << 30; count > kMost) throw_damaged(part, "it is over 1 GiB");
  poll_interrupt();
  const File& from = file(volume.file);
  const uint64_t start = volume.base + address;
  Buffer bytes(count);
  if (count > kPage) {
    from.read(start, bytes.data(), count);
    return bytes;
  }
  for (uint64_t done = 0; done < count;) {
    const uint64_t number = (start + done) / kPage, skip = (start + done) % kPage;
    Page& page = pages_.at((number + volume.file) % pages_.size());
    if (page.number != number || page.file != volume.file) {
      page.number = kNone;
      page.bytes.resize(std::min(kPage, from.size() - number * kPage));
      read_page(from, number * kPage, page.bytes);
      page.file = volume.file;
      page.number = number;
    }
    const uint64_t size = std::min(count - done, kPage - skip);
    std::memcpy(&bytes[done], &page.bytes[skip], size);
    done += size;
  }
  return bytes;
}

Buffer Access::read_up_to(const Volume& volume, uint64_t address, uint64_t most,
                          std::string_view part) {
  address = volume.place_of(address);
  return read(volume, address, std::min(most, volume.size - std::min(address, volume.size)), part);
}

Files::Node Access::checked(const Volume& volume, uint64_t address, uint64_t count,
                            std::string_view part) {
  if (!volume.holds(address, count)) throw_damaged(part, "it lies outside the file");
  return kept(volume, address, count, [&] {
    Buffer bytes = read(volume, address, count, part);
    verify_checksum(bytes, part);
    return bytes;
  });
}

}  // namespace safeio::hdf5
