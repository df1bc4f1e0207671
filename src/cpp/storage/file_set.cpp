#include "storage/file_set.h"

#include <libdeflate.h>

#include <array>

namespace safeio {
namespace {

constexpr size_t kMostOpenFiles = 128;

/// A checksum of the start, the middle and the end of the first `size` bytes.
uint32_t fingerprint(const File& file, uint64_t size) {
  std::array<uint8_t, 4096> block{};
  const size_t count = std::min<uint64_t>(block.size(), size);
  uint32_t sum = 0;
  for (const uint64_t offset : {uint64_t{0}, (size - count) / 2, size - count}) {
    file.read(offset, block.data(), count);
    sum = libdeflate_crc32(sum, block.data(), count);
  }
  return sum;
}

}  // namespace

size_t FileSet::add(const std::string& path) {
  auto file = std::make_shared<const File>(path);
  entries_.push_back(
      {path, file->size(), fingerprint(*file, file->size()), file->stamp_on_opening(), nullptr});
  keep_open(entries_.size() - 1, std::move(file));
  return entries_.size() - 1;
}

std::shared_ptr<const File> FileSet::open(size_t number) const {
  {
    const std::lock_guard lock(mutex_);
    if (entries_[number].file) return entries_[number].file;
  }
  std::shared_ptr<const File> file;
  try {
    file = std::make_shared<const File>(path(number));
  } catch (const Error& error) {
    // The file was there on opening, so its loss is no fault of one record.
    if (error.skippable()) throw changed_file_error(path(number));
    throw;
  }
  check_unchanged(number, *file);
  keep_open(number, file);
  return file;
}

void FileSet::check_unchanged(size_t number, const File& file) const {
  const File::Stamp now = file.stamp();
  Entry& entry = entries_[number];
  {
    const std::lock_guard lock(mutex_);
    if (now == entry.accepted) return;
  }
  if (fingerprint(file, entry.size) != entry.fingerprint) throw changed_file_error(entry.path);
  const std::lock_guard lock(mutex_);
  entry.accepted = now;
}

void FileSet::keep_open(size_t number, std::shared_ptr<const File> file) const {
  const std::lock_guard lock(mutex_);
  if (entries_[number].file) return;
  open_order_.push_back(number);
  entries_[number].file = std::move(file);
  if (open_order_.size() > kMostOpenFiles) {
    entries_[open_order_.front()].file.reset();
    open_order_.pop_front();
  }
}

}  // namespace safeio
