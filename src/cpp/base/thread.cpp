#include "base/thread.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <future>
#include <system_error>

#include "errors/error.h"

namespace safeio {
namespace {

/// glibc allocates a library's thread-local memory on its first use, and ends the process if it
/// cannot. So a new thread uses ours and the C++ runtime's at once, in room that was kept for it.
void claim_thread_memory() {
  thread_local volatile int ours = 0;
  ours = ours + std::uncaught_exceptions();
}

struct Unmap {
  static constexpr size_t kBytes = 1 << 20;
  void operator()(void* room) const { ::munmap(room, kBytes); }
};

bool memory_is_limited() {
  rlimit space{}, data{};
  ::getrlimit(RLIMIT_AS, &space);
  ::getrlimit(RLIMIT_DATA, &data);
  return space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY;
}

}  // namespace

std::thread start_thread(const char* name, std::function<void()> work) {
  std::unique_ptr<void, Unmap> room;
  if (memory_is_limited()) {
    void* mapped =
        ::mmap(nullptr, Unmap::kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    room.reset(mapped);
  }
  const bool tight = room != nullptr;
  std::promise<void> settled;
  const std::future<void> has_settled = settled.get_future();
  try {
    std::thread thread([name, work = std::move(work), room = std::move(room),
                        settled = std::move(settled)]() mutable {
      room.reset();
      claim_thread_memory();
      settled.set_value();
      pthread_setname_np(pthread_self(), name);
      work();
    });
    if (tight) has_settled.wait();
    return thread;
  } catch (const std::system_error& failure) {
    throw Error(ErrorKind::Config, cat("cannot start another thread: ", failure.what()),
                "ask for fewer threads, or raise the limits on memory and processes");
  }
}

void park_thread() {
  for (;;) ::pause();
}

}  // namespace safeio
