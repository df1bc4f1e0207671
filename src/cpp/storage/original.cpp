#include "storage/original.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>

#include "storage/retry.h"

namespace safeio {
namespace {

/// A checksum of the start, the middle and the end of the first `size` bytes.
uint32_t fingerprint(Storage& storage, uint64_t size) {
  std::array<uint8_t, 4096> block{};
  const size_t count = std::min<uint64_t>(block.size(), size);
  uint32_t sum = 0;
  for (const uint64_t offset : {uint64_t{0}, (size - count) / 2, size - count}) {
    if (read_retrying(storage, offset, block.data(), count) < count)
      throw changed_file_error(storage.name());
    sum = libdeflate_crc32(sum, block.data(), count);
    if (count == size) break;
  }
  return sum;
}

/// A write leaves the time that it happened as the file's date. So does a plain `touch`, and
/// nothing short of reading all the bytes twice tells the two apart.
bool looks_written_over(const Stamp& before, const Stamp& now) {
  return now.size <= before.size && now.modified_ns != before.modified_ns &&
         now.modified_ns >= before.changed_ns && now.modified_ns <= now.changed_ns;
}

}  // namespace

Original::Original(Storage& storage, std::shared_ptr<ForkSafeMutex> mutex)
    : name_(storage.name()),
      size_(storage.stamp_on_opening().size),
      // An object without a date has a version, which says it all.
      fingerprint_(storage.descriptor() < 0 ? 0 : fingerprint(storage, size_)),
      mutex_(std::move(mutex)),
      accepted_(storage.stamp_on_opening()) {}

bool Original::accepts(const Stamp& now) const {
  const std::lock_guard lock(*mutex_);
  return now == accepted_ && !written_over_;
}

void Original::check(Storage& storage) {
  const auto look = [&] { return retrying(&storage, [&] { return storage.stamp(); }); };
  std::unique_lock lock(*mutex_);
  const Stamp before = accepted_;  // First, so that `now` is never the older of the two.
  lock.unlock();
  Stamp now = look();
  if (now == before && !written_over_) return;
  if (storage.descriptor() < 0 || now.size < size_ || !now.same_object(before) ||
      fingerprint(storage, size_) != fingerprint_) {
    throw changed_file_error(name_);
  }
  if (!written_over_ && looks_written_over(before, now)) {
    // An append moves the date a moment before the size.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    now = look();
    if (now.size <= before.size) written_over_ = true;
  }
  if (written_over_) {
    throw Error(ErrorKind::Storage, "the file was rewritten or touched after it was opened",
                "open it again once whatever writes to it has finished; to keep a file that is "
                "in use from being purged, use `touch -a`")
        .at({.path = name_});
  }
  lock.lock();
  if (accepted_ == before) accepted_ = now;
}

}  // namespace safeio
