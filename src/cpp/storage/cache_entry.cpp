#include "storage/cache_entry.h"

#include <libdeflate.h>
#include <sys/stat.h>

#include <algorithm>

namespace safeio {
namespace {

/// The key and the pages' checksums follow it.
struct EntryHead {
  uint32_t checksum;  ///< Of the rest, up to the value.
  uint32_t key_size;
  uint64_t value_size;
};

uint64_t pages_in(uint64_t size) { return (size + CacheEntry::kPage - 1) / CacheEntry::kPage; }

uint32_t checksum_of_head(Bytes head) {
  return libdeflate_crc32(0, head.data() + sizeof(uint32_t), head.size() - sizeof(uint32_t));
}

bool read_fully(const Descriptor& file, uint64_t offset, uint8_t* into, size_t count) {
  for (size_t done = 0; done < count;) {
    const ssize_t got =
        ::pread(file.get(), into + done, count - done, static_cast<off_t>(offset + done));
    if (got <= 0) return false;
    done += static_cast<size_t>(got);
  }
  return true;
}

}  // namespace

std::optional<CacheEntry> CacheEntry::open(const std::string& path, std::string_view key) {
  CacheEntry entry;
  entry.file_ = Descriptor(path, O_RDONLY);
  struct stat status{};
  if (!entry.file_ || ::fstat(entry.file_.get(), &status) != 0) return std::nullopt;
  // The file's size bounds the number of pages, so one read brings the whole head.
  const auto size = static_cast<uint64_t>(status.st_size);
  const size_t table = sizeof(EntryHead) + key.size();
  if (size < table) return std::nullopt;
  std::vector<uint8_t> first(std::min(size, table + pages_in(size) * sizeof(uint32_t)));
  if (!read_fully(entry.file_, 0, first.data(), first.size())) return std::nullopt;

  const auto head = load<EntryHead>(first.data());
  if (head.key_size != key.size() || head.value_size > size) return std::nullopt;
  entry.size_ = head.value_size;
  entry.start_ = table + pages_in(entry.size_) * sizeof(uint32_t);
  if (entry.start_ + entry.size_ != size) return std::nullopt;
  const Bytes stored = Bytes(first).first(entry.start_);
  if (checksum_of_head(stored) != head.checksum) return std::nullopt;
  if (as_text(stored.subspan(sizeof(EntryHead), key.size())) != key) return std::nullopt;
  entry.checksums_.resize(pages_in(entry.size_));
  std::ranges::copy(stored.subspan(table), reinterpret_cast<uint8_t*>(entry.checksums_.data()));
  return entry;
}

std::vector<uint8_t> CacheEntry::head_for(std::string_view key, std::span<const Bytes> parts) {
  EntryHead head{0, static_cast<uint32_t>(key.size()), 0};
  std::vector<uint32_t> checksums;
  for (Bytes part : parts) {
    while (!part.empty()) {
      if (head.value_size % kPage == 0) checksums.push_back(0);
      const size_t count = std::min(part.size(), kPage - head.value_size % kPage);
      checksums.back() = libdeflate_crc32(checksums.back(), part.data(), count);
      head.value_size += count;
      part = part.subspan(count);
    }
  }
  const size_t table_bytes = checksums.size() * sizeof(uint32_t);
  std::vector<uint8_t> bytes(sizeof head + key.size() + table_bytes);
  std::memcpy(bytes.data(), &head, sizeof head);
  uint8_t* table = std::ranges::copy(key, bytes.data() + sizeof head).out;
  std::copy_n(reinterpret_cast<const uint8_t*>(checksums.data()), table_bytes, table);
  head.checksum = checksum_of_head(bytes);
  std::memcpy(bytes.data(), &head, sizeof head);
  return bytes;
}

std::optional<Bytes> CacheEntry::read(uint64_t offset, size_t count, Scratch& memory) const {
  if (offset > size_ || count > size_ - offset) return std::nullopt;
  const uint64_t begin = offset - offset % kPage;
  const uint64_t end = std::min(size_, pages_in(offset + count) * kPage);
  uint8_t* pages = memory.reserve(end - begin);
  if (!read_pages(begin, end - begin, pages)) return std::nullopt;
  return Bytes(pages + (offset - begin), count);
}

bool CacheEntry::read_pages(uint64_t offset, size_t count, uint8_t* into) const {
  if (!read_fully(file_, start_ + offset, into, count)) return false;
  for (size_t at = 0; at < count; at += kPage) {
    const uint32_t found = libdeflate_crc32(0, into + at, std::min(kPage, count - at));
    if (found != checksums_[(offset + at) / kPage]) return false;
  }
  return true;
}

}  // namespace safeio
