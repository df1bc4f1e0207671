#pragma once

#include <memory>

#include "storage/file_set.h"

namespace safeio {

/// A `FileWindow` on one file of a set. Whenever it goes to the disk, it checks that the file is
/// still the one that was opened.
class CheckedWindow {
 public:
  CheckedWindow(const FileSet& files, size_t number)
      : files_(files), number_(number), file_(files.open(number)), window_(*file_) {}

  [[nodiscard]] const FileSet& files() const { return files_; }
  [[nodiscard]] size_t number() const { return number_; }
  [[nodiscard]] const File& file() const { return *file_; }

  /// At least `count` bytes from `offset` on, or all that remain. Valid until the next call.
  std::string_view at(uint64_t offset, size_t count) {
    if (offset < start_ || offset + count > start_ + held_.size()) {
      held_ = {};
      const Bytes bytes = window_.at(offset, count);
      file_->check_unchanged();
      held_ = as_text(bytes);
      start_ = offset;
    }
    return held_.substr(offset - start_);
  }

 private:
  const FileSet& files_;
  size_t number_;
  std::shared_ptr<const File> file_;
  FileWindow window_;
  std::string_view held_;
  uint64_t start_ = 0;
};

}  // namespace safeio
