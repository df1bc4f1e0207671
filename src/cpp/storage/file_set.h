#pragma once

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/fork_safe_mutex.h"
#include "storage/file.h"

namespace safeio {

/// The files of one source. It holds a bounded number of descriptors however many files there
/// are, and remembers what each was, for `File::check_unchanged`. Thread-safe.
class FileSet {
 public:
  FileSet();
  FileSet(const FileSet&) = delete;
  FileSet& operator=(const FileSet&) = delete;

  /// Opens a file and returns its number.
  size_t add(const std::string& path);

  /// The number of a file, which is added if the set lacks it.
  size_t number_of(const std::string& path);

  [[nodiscard]] size_t size() const;
  [[nodiscard]] const std::string& path(size_t number) const;

  /// A file for the calling thread, which stays open while the pointer is held.
  [[nodiscard]] std::shared_ptr<const File> open(size_t number) const;

 private:
  friend File;

  struct Entry {
    std::shared_ptr<Original> original;
    std::shared_ptr<const File> file;
  };

  std::shared_ptr<const File> reopen(size_t number) const;
  void keep_open(size_t number, const std::shared_ptr<const File>& file) const;

  std::shared_ptr<ForkSafeMutex> mutex_;
  size_t most_open_;
  mutable std::vector<Entry> entries_;
  mutable std::deque<size_t> open_order_;
  std::unordered_map<std::string_view, size_t> numbers_;
};

}  // namespace safeio
