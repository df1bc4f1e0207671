#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/fork_safe_mutex.h"
#include "storage/file.h"

namespace safeio {

/// The files of one source. It holds a bounded number of descriptors however many files there
/// are, and notices a file that is rewritten while it is in use.
class FileSet {
 public:
  /// Opens a file and returns its number. Not thread-safe: for the source's constructor.
  size_t add(const std::string& path);

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] const std::string& path(size_t number) const { return entries_[number].path; }

  /// The open file, which stays open while the pointer is held. Thread-safe.
  [[nodiscard]] std::shared_ptr<const File> open(size_t number) const;

  /// Throws a Storage error if `file` no longer holds what was added. Call it after reading: it
  /// costs one fstat. A file that was only touched or appended to passes.
  void check_unchanged(size_t number, const File& file) const;

 private:
  struct Entry {
    std::string path;
    uint64_t size = 0;
    uint32_t fingerprint = 0;
    File::Stamp accepted;
    std::shared_ptr<const File> file;
  };

  void keep_open(size_t number, std::shared_ptr<const File> file) const;

  mutable ForkSafeMutex mutex_;
  mutable std::vector<Entry> entries_;
  mutable std::deque<size_t> open_order_;
};

}  // namespace safeio
