#include "storage/file.h"

#include <algorithm>

#include "base/interrupt.h"
#include "storage/errand.h"
#include "storage/fetched.h"
#include "storage/file_set.h"
#include "storage/original.h"
#include "storage/retry.h"
#include "storage/wishes.h"

namespace safeio {

File::File(const std::string& path)
    : storage_(blocking(path,
                        [path] {
                          std::shared_ptr<Storage> storage = open_retrying(path);
                          storage->stamp_is_at_hand();
                          return storage;
                        })),
      size_(storage_->stamp_on_opening().size) {}

File::File(const FileSet& set, size_t number, std::shared_ptr<Original> original,
           std::shared_ptr<Storage> storage)
    : set_(&set),
      number_(number),
      original_(std::move(original)),
      storage_(std::move(storage)),
      size_(original_->size()) {}

const std::string& File::path() const { return original_ ? original_->name() : storage_->name(); }

const std::shared_ptr<Storage>& File::storage() const {
  if (!storage_) storage_ = set_->reopen(number_)->storage_;
  return storage_;
}

size_t File::copy_fetched(uint64_t offset, uint8_t* into, size_t count) const {
  if (!Fetched::readable()) return 0;
  size_t done = 0;
  for (std::shared_ptr<const Piece> piece; done < count;) {
    const Bytes bytes = Fetched::find({original_.get(), 0, offset + done}, piece);
    if (bytes.empty()) break;
    const size_t taken = std::min(bytes.size(), count - done);
    std::memcpy(into + done, bytes.data(), taken);
    done += taken;
  }
  return done;
}

size_t File::read_some(uint64_t offset, void* into, size_t count) const {
  if (count == 0) return 0;
  const std::shared_ptr<Storage>& from = storage();
  if (may_block(from->name())) {
    const Waiting waiting(from->name(), count);
    return read_retrying(*from, offset, into, count);
  }
  if (from->read_at_once(offset, into, count)) return count;

  // Not into the caller's memory, which may be gone by the time that the bytes come.
  const auto piece = blocking(
      from->name(),
      [=, storage = from] {
        auto read = std::make_shared<Piece>(count);
        read->size = read_retrying(*storage, offset, read->data, count);
        return read;
      },
      count);
  std::memcpy(into, piece->data, piece->size);
  return piece->size;
}

void File::read(uint64_t offset, void* into, size_t count) const {
  auto* bytes = static_cast<uint8_t*>(into);
  const size_t done = copy_fetched(offset, bytes, count);
  if (done + read_some(offset + done, bytes + done, count - done) < count)
    throw changed_file_error(path());
}

size_t File::read_at_least(uint64_t offset, void* into, size_t least, size_t most) const {
  const size_t done = copy_fetched(offset, static_cast<uint8_t*>(into), most);
  if (done >= least && done > 0) return done;
  read(offset + done, static_cast<uint8_t*>(into) + done, most - done);
  return most;
}

void File::will_need(uint64_t offset, uint64_t count) const {
  if (offset >= size_) return;
  count = std::min(count, size_ - offset);
  if (Recording::active != nullptr) return Recording::active->hear(*this, offset, count);
  if (!Fetched::filling()) {
    const Waiting waiting(path());
    return storage()->advise(offset, count);
  }
  Fetched::wish({original_.get(), 0, offset}, count,
                [file = *this](uint64_t start, std::span<uint8_t> into) {
                  if (file.read_some(start, into.data(), into.size()) < into.size())
                    throw changed_file_error(file.path());
                  file.check_unchanged();
                });
}

void File::check_unchanged() const {
  if (!storage_) return;  // All that was read had been fetched, and was checked then.
  try {
    if (storage_->stamp_is_at_hand()) {
      if (original_->accepts(storage_->stamp())) return;
    }
  } catch (const Error& error) {
    if (error.error_number != ESTALE) throw;
  }
  blocking(path(), [original = original_, storage = storage_] {
    original->check(*storage);
    return true;
  });
}

Bytes FileWindow::at(uint64_t offset, size_t count) {
  if (offset >= file_.size()) return {};
  const uint64_t remaining = file_.size() - offset;
  count = std::min<uint64_t>(count, remaining);
  const uint64_t end = start_ + held_.size();
  if (offset < start_ || offset + count > end) {
    poll_interrupt();
    // Read far ahead only while the scan takes short steps.
    constexpr size_t kSmall = 512, kLarge = 256 << 10, kShortStep = 8 << 10;
    const bool short_step = offset >= start_ && offset < end + kShortStep;
    const size_t ahead = short_step ? std::clamp(2 * held_.size(), kSmall, kLarge) : kSmall;
    const size_t size = std::min<uint64_t>(std::max(count, ahead), remaining);
    held_ = {};
    uint8_t* memory = scratch_.reserve(size);
    held_ = {memory, file_.read_at_least(offset, memory, count, size)};
    start_ = offset;
  }
  return held_.subspan(offset - start_);
}

}  // namespace safeio
