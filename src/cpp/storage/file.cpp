#include "storage/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <system_error>

#include "base/interrupt.h"

namespace safeio {
namespace {

File::Stamp stamp_of(const struct stat& status) {
  // Unsigned, because a file may carry any date.
  const uint64_t nanoseconds = static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                               static_cast<uint64_t>(status.st_mtim.tv_nsec);
  return {static_cast<uint64_t>(status.st_size), static_cast<int64_t>(nanoseconds)};
}

}  // namespace

Error system_error(std::string_view action, const std::string& path, int error_number) {
  if (error_number == ENOMEM) throw std::bad_alloc();
  // These blame the path, which may come from a damaged line of a list, and not the disk.
  const bool missing = error_number == ENOENT || error_number == ENOTDIR ||
                       error_number == ENAMETOOLONG || error_number == ELOOP;
  Error error(missing ? ErrorKind::MissingFile : ErrorKind::Storage,
              cat("cannot ", action, " the file: ", std::generic_category().message(error_number)));
  error.error_number = missing ? ENOENT : error_number;
  error.where.path = path;
  return error;
}

Error changed_file_error(const std::string& path) {
  return Error(ErrorKind::Storage, "the file was shortened or rewritten after it was opened",
               "open it again once whatever writes to it has finished")
      .at({.path = path});
}

// O_NONBLOCK keeps a named pipe from hanging the open. It has no effect on regular files.
File::File(std::string path)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw system_error("open", path_, errno);
  struct stat status{};
  const int failure = ::fstat(descriptor_, &status) == 0 ? 0 : errno;
  if (failure == 0 && S_ISREG(status.st_mode)) {
    opened_ = stamp_of(status);
    return;
  }
  ::close(descriptor_);
  if (failure != 0) throw system_error("open", path_, failure);
  throw Error(ErrorKind::Format, S_ISDIR(status.st_mode)
                                     ? "this is a folder, not a file"
                                     : "this is a pipe or a device, not a regular file")
      .at({.path = path_});
}

File::~File() { ::close(descriptor_); }

File::Stamp File::stamp() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) throw system_error("read", path_, errno);
  return stamp_of(status);
}

size_t File::read_some(uint64_t offset, void* into, size_t count) const {
  size_t done = 0;
  while (done < count) {
    const ssize_t got = ::pread(descriptor_, static_cast<char*>(into) + done, count - done,
                                static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) throw system_error("read", path_, errno).at({.offset = offset});
    if (got > 0) done += static_cast<size_t>(got);
  }
  return done;
}

void File::read(uint64_t offset, void* into, size_t count) const {
  if (read_some(offset, into, count) < count) throw changed_file_error(path_);
}

void File::will_need(uint64_t offset, uint64_t count) const {
  // Linux cuts each request down to the device's read-ahead size, which may be as small as this.
  constexpr uint64_t kPiece = 128 << 10;
  const uint64_t end = std::min(offset + count, size());
  for (uint64_t at = offset; at < end; at += kPiece) {
    ::posix_fadvise(descriptor_, static_cast<off_t>(at),
                    static_cast<off_t>(std::min(kPiece, end - at)), POSIX_FADV_WILLNEED);
  }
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
    file_.read(offset, memory, size);
    held_ = {memory, size};
    start_ = offset;
  }
  return held_.subspan(offset - start_);
}

}  // namespace safeio
