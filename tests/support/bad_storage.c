// Preloaded, it makes the files under $BAD_STORAGE slow, stuck or failing, and counts their use.

#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

// As `Disk` in bad_storage.py.
struct {
  _Atomic long delay_us;  // Of each open and read.
  _Atomic long hang;      // While set, they wait. 2 lets later ones through, but not those waiting.
  _Atomic long failures;  // This many of them fail with `error`.
  _Atomic long error;
  _Atomic long mount;  // Descriptors from an earlier value are stale.
  _Atomic long opens, reads, by_workers, waiting, most_waiting;
} bad_storage = {.mount = 1};

enum { kDescriptors = 1 << 16 };
static _Atomic long mount_of[kDescriptors];  // 0 for other files.

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static long mount(int descriptor) {
  return descriptor >= 0 && descriptor < kDescriptors ? mount_of[descriptor] : 0;
}

static int note(int descriptor, long value) {
  if (descriptor >= 0 && descriptor < kDescriptors) mount_of[descriptor] = value;
  return descriptor;
}

// Returns whether the call is to fail.
static int serve(void) {
  char thread[16] = "";
  prctl(PR_GET_NAME, thread);
  if (strcmp(thread, "safeio worker") == 0) ++bad_storage.by_workers;
  const long waiting = ++bad_storage.waiting;
  if (waiting > bad_storage.most_waiting) bad_storage.most_waiting = waiting;
  if (bad_storage.hang == 1) {
    while (bad_storage.hang) usleep(2000);
  }
  if (bad_storage.delay_us) usleep(bad_storage.delay_us);
  --bad_storage.waiting;
  if (bad_storage.failures <= 0 || bad_storage.failures-- <= 0) return 0;
  errno = bad_storage.error;
  return 1;
}

static int open_file(const char* path, int flags, va_list rest) {
  const int creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  const char* root = getenv("BAD_STORAGE");
  const int bad = root && strncmp(path, root, strlen(root)) == 0;
  if (bad && (++bad_storage.opens, serve())) return -1;
  return note(openat(AT_FDCWD, path, flags, mode), bad ? bad_storage.mount : 0);
}

static ssize_t read_file(int descriptor, void* into, size_t count, off_t offset) {
  if (mount(descriptor)) {
    ++bad_storage.reads;
    if (serve()) return -1;
    if (mount(descriptor) != bad_storage.mount) return errno = ESTALE, -1;
  }
  return preadv(descriptor, &(struct iovec){into, count}, 1, offset);
}

#define INTERCEPT(open_name, read_name, cached_read_name)                                      \
  int open_name(const char* path, int flags, ...) {                                            \
    va_list rest;                                                                              \
    va_start(rest, flags);                                                                     \
    const int descriptor = open_file(path, flags, rest);                                       \
    va_end(rest);                                                                              \
    return descriptor;                                                                         \
  }                                                                                            \
  ssize_t read_name(int descriptor, void* into, size_t count, off_t offset) {                  \
    return read_file(descriptor, into, count, offset);                                         \
  }                                                                                            \
  ssize_t cached_read_name(int descriptor, const struct iovec* into, int count, off_t offset,  \
                           int flags) {                                                        \
    if (mount(descriptor) && (bad_storage.delay_us || bad_storage.hang ||                      \
                              bad_storage.failures || mount(descriptor) != bad_storage.mount)) \
      return errno = EAGAIN, -1;                                                               \
    return NEXT(cached_read_name)(descriptor, into, count, offset, flags);                     \
  }

INTERCEPT(open, pread, preadv2)
INTERCEPT(open64, pread64, preadv64v2)

int dup3(int from, int to, int flags) { return note(NEXT(dup3)(from, to, flags), mount(from)); }

int close(int descriptor) { return NEXT(close)(note(descriptor, 0)); }
