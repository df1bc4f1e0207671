#pragma once

#include <cstdint>
#include <string>

#include "base/bytes.h"
#include "errors/error.h"

namespace safeio {

/// The error for a failed system call: MissingFile where the path is absent, else Storage.
Error system_error(std::string_view action, const std::string& path, int error_number);

/// A regular file, open for positional reads: safe across threads and fork, and free of SIGBUS.
class File {
 public:
  /// What changes when a file is written to.
  struct Stamp {
    uint64_t size = 0;
    int64_t modified_ns = 0;
    bool operator==(const Stamp&) const = default;
  };

  explicit File(std::string path);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] uint64_t size() const { return opened_.size; }  ///< On opening.
  [[nodiscard]] Stamp stamp_on_opening() const { return opened_; }
  [[nodiscard]] Stamp stamp() const;

  /// Reads up to `count` bytes, and fewer only where the file ends.
  size_t read_some(uint64_t offset, void* into, size_t count) const;

  /// Reads bytes that the file had on opening. If it has shrunk since, that is a Storage error.
  void read(uint64_t offset, void* into, size_t count) const;

  /// Asks the system to start fetching a range, and returns at once.
  void will_need(uint64_t offset, uint64_t count) const;

 private:
  std::string path_;
  int descriptor_;
  Stamp opened_;
};

/// The error for a file that is no longer what was opened.
Error changed_file_error(const std::string& path);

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
