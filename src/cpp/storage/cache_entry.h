#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"
#include "storage/descriptor.h"

namespace safeio {

/// One file of the disk cache, open for reading. It holds its key, a CRC-32 for each page of its
/// value, a CRC-32 of those, and then the value. Nothing that fails its checksum is handed out.
class CacheEntry {
 public:
  static constexpr size_t kPage = 4096;

  /// Nothing if the file is missing, cut short or damaged in its head, or has another key.
  static std::optional<CacheEntry> open(const std::string& path, std::string_view key);

  /// What a file holds before the value that `parts` make up.
  static std::vector<uint8_t> head_for(std::string_view key, std::span<const Bytes> parts);

  [[nodiscard]] uint64_t size() const { return size_; }

  /// A range of the value, in `memory`. Nothing if it is damaged, or lies past the end. It reads
  /// whole pages.
  std::optional<Bytes> read(uint64_t offset, size_t count, Scratch& memory) const;

  /// Reads all `size()` bytes. False if they are damaged.
  bool read_whole(uint8_t* into) const { return read_pages(0, size_, into); }

 private:
  bool read_pages(uint64_t offset, size_t count, uint8_t* into) const;

  Descriptor file_;
  uint64_t start_ = 0, size_ = 0;
  std::vector<uint32_t> checksums_;
};

}  // namespace safeio
