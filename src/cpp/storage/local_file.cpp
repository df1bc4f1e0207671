#include "storage/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

#include "storage/descriptor.h"

namespace safeio {
namespace {

/// ext4, XFS, Btrfs, F2FS, ZFS, tmpfs, ramfs, overlayfs and SquashFS: no server stands behind them.
constexpr auto kLocalSystems =
    std::to_array<uint32_t>({0xEF53, 0x58465342, 0x9123683E, 0xF2F52010, 0x2FC12FC1, 0x01021994,
                             0x858458F6, 0x794C7630, 0x73717368});

int64_t nanoseconds(const timespec& time) {
  // Unsigned, because a file may carry any date.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 +
                              static_cast<uint64_t>(time.tv_nsec));
}

Stamp stamp_of(const struct stat& status) {
  return {static_cast<uint64_t>(status.st_size), status.st_ino, nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim)};
}

class LocalFile final : public Storage {
 public:
  explicit LocalFile(const std::string& path) : Storage(path), file_(path, O_RDONLY) {
    struct stat status{};
    if (!file_ || ::fstat(file_.get(), &status) != 0) throw system_error("open", path, errno);
    opened_ = stamp_of(status);
    if (S_ISREG(status.st_mode)) return;
    throw Error(ErrorKind::Format, S_ISDIR(status.st_mode)
                                       ? "this is a folder, not a file"
                                       : "this is a pipe or a device, not a regular file")
        .at({.path = path});
  }

  Stamp stamp() override {
    struct stat status{};
    if (::fstat(file_.get(), &status) != 0) throw system_error("read", name(), errno);
    return stamp_of(status);
  }

  size_t read(uint64_t offset, void* into, size_t count) override {
    size_t done = 0;
    while (done < count) {
      const ssize_t got = ::pread(file_.get(), static_cast<char*>(into) + done, count - done,
                                  static_cast<off_t>(offset + done));
      if (got == 0) break;
      if (got < 0) throw system_error("read", name(), errno).at({.offset = offset});
      done += static_cast<size_t>(got);
    }
    return done;
  }

  bool stamp_is_at_hand() override {
    if (local_ < 0) {
      struct statfs system{};
      const bool known = ::fstatfs(file_.get(), &system) == 0;
      local_ = known && std::ranges::count(kLocalSystems, static_cast<uint32_t>(system.f_type));
    }
    return local_ > 0;
  }

  bool read_at_once(uint64_t offset, void* into, size_t count) override {
    const iovec vector{into, count};
    ssize_t got = ::preadv2(file_.get(), &vector, 1, static_cast<off_t>(offset), RWF_NOWAIT);
    // tmpfs, among others, lacks the flag.
    if (got < 0 && errno == EOPNOTSUPP && local_ > 0)
      got = ::pread(file_.get(), into, count, static_cast<off_t>(offset));
    return got == static_cast<ssize_t>(count);
  }

  void advise(uint64_t offset, uint64_t count) override {
    // Linux cuts each request down to the device's read-ahead size, which may be as small as this.
    constexpr uint64_t kPiece = 128 << 10;
    for (uint64_t done = 0; done < count; done += kPiece) {
      ::posix_fadvise(file_.get(), static_cast<off_t>(offset + done),
                      static_cast<off_t>(std::min(kPiece, count - done)), POSIX_FADV_WILLNEED);
    }
  }

  // The descriptor keeps its number, so other threads go on reading without a lock.
  void reopen() override {
    const LocalFile fresh(name());
    if (!fresh.opened_.same_object(opened_)) throw changed_file_error(name());
    if (::dup3(fresh.file_.get(), file_.get(), O_CLOEXEC) < 0 && errno != EBUSY)
      throw system_error("open", name(), errno);
  }

  [[nodiscard]] int descriptor() const override { return file_.get(); }

 private:
  Descriptor file_;
  std::atomic<int> local_ = -1;
};

}  // namespace

std::shared_ptr<Storage> open_local_file(const std::string& path) {
  return std::make_shared<LocalFile>(path);
}

}  // namespace safeio
