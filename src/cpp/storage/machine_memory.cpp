#include "storage/machine_memory.h"

#include <linux/memfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <filesystem>
#include <thread>

#include "errors/error.h"

namespace safeio {
namespace {

namespace fs = std::filesystem;

Descriptor make_file(const std::string& name, size_t size) {
  // Older C libraries have no function for it.
  Descriptor file(static_cast<int>(::syscall(SYS_memfd_create, name.c_str(), MFD_CLOEXEC)));
  return file && ::ftruncate(file.get(), static_cast<off_t>(size)) == 0 ? std::move(file)
                                                                        : Descriptor();
}

/// The file of that name which the process at the other end of `sign` has open, if it is this
/// user's.
Descriptor open_theirs(const Descriptor& sign, const std::string& name, size_t size) {
  ucred peer{};
  socklen_t length = sizeof peer;
  if (::getsockopt(sign.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0) return {};
  if (peer.uid != ::geteuid()) return {};
  const std::string wanted = cat("/memfd:", name, " (deleted)");
  std::error_code failure, ignored;
  for (fs::directory_iterator at(cat("/proc/", peer.pid, "/fd"), failure), end; at != end;
       at.increment(failure)) {
    if (fs::read_symlink(at->path(), ignored) != wanted) continue;
    // The number may have gone to another file meanwhile, and that must never be written to.
    Descriptor file(at->path(), O_RDWR);
    struct stat status{};
    if (file && fs::read_symlink(cat("/proc/self/fd/", file.get()), ignored) == wanted &&
        ::fstat(file.get(), &status) == 0 && static_cast<size_t>(status.st_size) == size) {
      return file;
    }
  }
  return {};
}

}  // namespace

std::unique_ptr<MachineMemory> MachineMemory::join(const std::string& name, size_t size) {
  const std::string title = cat("safeio-", ::geteuid(), "-", size, "-", name);
  sockaddr_un address{.sun_family = AF_UNIX};
  if (title.size() >= sizeof address.sun_path) return nullptr;
  title.copy(address.sun_path + 1, title.size());  // A leading zero makes it abstract.
  const auto* where = reinterpret_cast<const sockaddr*>(&address);

  // Ranks start together, so the first may be found holding the name before it listens.
  constexpr int kTries = 20;
  std::unique_ptr<MachineMemory> memory(new MachineMemory);
  for (int tries = 0;; ++tries) {
    Descriptor sign(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!sign || tries == kTries) return nullptr;
    if (::bind(sign.get(), where, sizeof address) == 0) {
      memory->file_ = make_file(title, size);
      if (::listen(sign.get(), SOMAXCONN) == 0) memory->sign_ = std::move(sign);
      break;
    }
    if (::connect(sign.get(), where, sizeof address) == 0) {
      memory->file_ = open_theirs(sign, title, size);
      break;
    }
    if (errno != ECONNREFUSED) return nullptr;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (!memory->file_) return nullptr;
  void* data = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory->file_.get(), 0);
  if (data == MAP_FAILED) return nullptr;
  memory->data_ = static_cast<uint8_t*>(data);
  memory->size_ = size;
  return memory;
}

MachineMemory::~MachineMemory() {
  if (data_ != nullptr) ::munmap(data_, size_);
}

}  // namespace safeio
