#include "storage/file_set.h"

#include <algorithm>

#include "storage/errand.h"
#include "storage/fetched.h"
#include "storage/original.h"
#include "storage/retry.h"

namespace safeio {

FileSet::FileSet()
    : mutex_(std::make_shared<ForkSafeMutex>()),
      most_open_(std::clamp<size_t>(share_of_descriptors(), 128, 4096)) {}

size_t FileSet::add(const std::string& path) {
  const auto [original, storage] = blocking(path, [path, mutex = mutex_] {
    const std::shared_ptr<Storage> opened = open_retrying(path);
    opened->stamp_is_at_hand();
    return std::pair(std::make_shared<Original>(*opened, mutex), opened);
  });
  std::unique_lock lock(*mutex_);
  const size_t number = entries_.size();
  entries_.push_back({original, nullptr});
  numbers_.emplace(original->name(), number);
  lock.unlock();
  keep_open(number, std::make_shared<const File>(File(*this, number, original, storage)));
  return number;
}

size_t FileSet::number_of(const std::string& path) {
  {
    const std::lock_guard lock(*mutex_);
    if (const auto known = numbers_.find(path); known != numbers_.end()) return known->second;
  }
  return add(path);
}

size_t FileSet::size() const {
  const std::lock_guard lock(*mutex_);
  return entries_.size();
}

const std::string& FileSet::path(size_t number) const {
  const std::lock_guard lock(*mutex_);
  return entries_[number].original->name();
}

std::shared_ptr<const File> FileSet::open(size_t number) const {
  {
    const std::lock_guard lock(*mutex_);
    const Entry& entry = entries_[number];
    if (entry.file) return entry.file;
    // What the caller wants may have been fetched, and then it needs no descriptor.
    if (Fetched::readable())
      return std::make_shared<const File>(File(*this, number, entry.original, nullptr));
  }
  return reopen(number);
}

std::shared_ptr<const File> FileSet::reopen(size_t number) const {
  std::unique_lock lock(*mutex_);
  const Entry entry = entries_[number];
  lock.unlock();
  if (entry.file) return entry.file;
  const std::shared_ptr<Original>& original = entry.original;
  std::shared_ptr<Storage> storage;
  try {
    // Whoever reads checks it afterwards.
    storage = File(original->name()).storage();
  } catch (const Error& error) {
    // The file was there on opening, so its loss is no fault of one record.
    if (error.skippable()) throw changed_file_error(original->name());
    throw;
  }
  auto file = std::make_shared<const File>(File(*this, number, original, storage));
  keep_open(number, file);
  return file;
}

void FileSet::keep_open(size_t number, const std::shared_ptr<const File>& file) const {
  std::shared_ptr<const File> closing;  // After the lock is let go.
  const std::lock_guard lock(*mutex_);
  if (entries_[number].file) return;
  // A remote object takes no descriptor, and opening it again would take a request.
  if (file->storage_->descriptor() >= 0) open_order_.push_back(number);
  entries_[number].file = file;
  if (open_order_.size() > most_open_) {
    closing = std::move(entries_[open_order_.front()].file);
    open_order_.pop_front();
  }
}

}  // namespace safeio
