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

/// A write leaves the time that it happened as the file's date. So does a plain `touch`.
bool looks_written_over(const Stamp& before, const Stamp& now) {
  return now.size <= before.size && now.modified_ns != before.modified_ns &&
         now.modified_ns >= before.changed_ns && now.modified_ns <= now.changed_ns;
}

Stamp look_at(Storage& storage) {
  return retrying(&storage, [&] { return storage.stamp(); });
}

std::atomic<Notice*> doubt = nullptr;

}  // namespace

std::optional<Notice> take_doubt() {
  const std::unique_ptr<Notice> taken(doubt.exchange(nullptr));
  return taken ? std::optional(std::move(*taken)) : std::nullopt;
}

Original::Accepted::Accepted(const Storage& storage, const Stamp& stamp)
    : stamp(stamp),
      writes(storage.descriptor(), Tripwire::Event::Write),
      attributes(storage.descriptor(), Tripwire::Event::Attributes) {}

Original::Original(Storage& storage, std::shared_ptr<ForkSafeMutex> mutex)
    : name_(storage.name()),
      size_(storage.stamp_on_opening().size),
      // An object without a date has a version, which says it all.
      fingerprint_(storage.descriptor() < 0 ? 0 : fingerprint(storage, size_)),
      mutex_(std::move(mutex)),
      accepted_(storage, storage.stamp_on_opening()) {}

bool Original::accepts(const Stamp& now) const {
  const std::lock_guard lock(*mutex_);
  return now == accepted_.stamp && !written_over_;
}

void Original::check(Storage& storage) {
  std::unique_lock lock(*mutex_);
  const Accepted before = accepted_;  // First, so that `stamp` is never the older of the two.
  lock.unlock();
  Stamp stamp = look_at(storage);
  if (stamp == before.stamp && !written_over_) return;
  if (written_over_ || storage.descriptor() < 0 || stamp.size < size_ ||
      !stamp.same_object(before.stamp) || fingerprint(storage, size_) != fingerprint_) {
    throw changed_file_error(name_);
  }
  if (looks_written_over(before.stamp, stamp)) {
    // A write moves the date first, then the size, and then it trips the wire.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    stamp = look_at(storage);
  }
  const Accepted now(storage, stamp);
  if (look_at(storage).size <= before.stamp.size) judge(storage, before, now);
  lock.lock();
  if (accepted_.stamp == before.stamp) accepted_ = now;
}

/// For a file that has not grown, and whose fingerprint is the same.
void Original::judge(Storage& storage, const Accepted& before, const Accepted& now) {
  using enum Tripwire::State;
  const bool dated_now = looks_written_over(before.stamp, now.stamp);
  const Tripwire::State writes = before.writes.state_by(now.writes),
                        attributes = before.attributes.state_by(now.attributes);
  // A write through a mapping trips neither wire, and nor does anything from another machine.
  const bool mapped = dated_now && attributes == Intact && storage.stamp_is_at_hand();
  if (mapped || (writes == Tripped && (dated_now || attributes == Tripped))) {
    written_over_ = true;
    throw changed_file_error(name_);
  }
  if (!dated_now || (attributes == Tripped && writes == Intact)) return;
  const std::unique_ptr<Notice> earlier(doubt.exchange(new Notice{
      "date", cat(name_,
                  " was touched or written to after it was opened. Its size, start, middle "
                  "and end are the same, so it is still read. If it was written to, open "
                  "it again")}));
}

}  // namespace safeio
