#pragma once

#include <cstdint>
#include <string>

#include "base/bytes.h"
#include "storage/storage.h"

namespace safeio {

class FileSet;
class Original;

/// A path or a URL, open for positional reads. A read takes bytes that were fetched ahead, tries
/// again after a passing failure, and never holds up Ctrl-C, a time-out or a run's end. Safe across
/// threads and fork.
class File {
 public:
  explicit File(const std::string& path);

  [[nodiscard]] const std::string& path() const;
  [[nodiscard]] uint64_t size() const { return size_; }  ///< On opening.

  /// Reads up to `count` bytes, and fewer only where the file ends.
  size_t read_some(uint64_t offset, void* into, size_t count) const;

  /// Reads bytes that the file had on opening. If it has shrunk since, that is a Storage error.
  void read(uint64_t offset, void* into, size_t count) const;

  /// Reads `most` bytes or, if that spares a request, no fewer than `least`. Returns how many.
  size_t read_at_least(uint64_t offset, void* into, size_t least, size_t most) const;

  /// For `Reader::will_need`: has a range fetched, for a file of a set.
  void will_need(uint64_t offset, uint64_t count) const;

  /// For a file of a set: throws a Storage error if it no longer holds what was added. What was
  /// read counts only after this. It costs one fstat.
  void check_unchanged() const;

  [[nodiscard]] const std::shared_ptr<Storage>& storage() const;

  /// Stands for a file of a set, however often that is opened.
  [[nodiscard]] std::shared_ptr<const void> identity() const { return original_; }

 private:
  friend FileSet;

  /// Without `storage`, it is opened on first use, and only one thread may use this object.
  File(const FileSet& set, size_t number, std::shared_ptr<Original> original,
       std::shared_ptr<Storage> storage);

  size_t copy_fetched(uint64_t offset, uint8_t* into, size_t count) const;

  const FileSet* set_ = nullptr;
  size_t number_ = 0;
  std::shared_ptr<Original> original_;
  mutable std::shared_ptr<Storage> storage_;
  uint64_t size_;
};

/// A buffered view of a file, for scans that look at a few bytes here and there.
class FileWindow {
 public:
  explicit FileWindow(const File& file) : file_(file) {}

  /// At least `count` bytes from `offset` on, or all that remain. Valid until the next call.
  Bytes at(uint64_t offset, size_t count);

 private:
  const File& file_;
  Scratch scratch_;
  Bytes held_;
  uint64_t start_ = 0;
};

}  // namespace safeio
