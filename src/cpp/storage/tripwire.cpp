#include "storage/tripwire.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <string>

namespace safeio {
namespace {

/// Watches count against a limit for each user, which other programs need too.
constexpr int kMostWatches = 512;

/// An instance has one watch for a file, so each event needs its own. Forked children share them.
int instance_for(Tripwire::Event event) {
  static std::array<std::atomic<int>, 2> instances{-1, -1};
  std::atomic<int>& instance = instances.at(static_cast<size_t>(event));
  if (int none = -1; instance == none) {
    const int made = ::inotify_init1(IN_CLOEXEC);
    if (!instance.compare_exchange_strong(none, made) && made >= 0) ::close(made);
  }
  return instance;
}

}  // namespace

// Asking again gives the same number while the watch stands, and a higher one once it has fired.
// So nobody needs to read the events, which only one of several processes could do.
Tripwire::Tripwire(int descriptor, Event event) {
  if (descriptor < 0) return;
  const int instance = instance_for(event);
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  watch_ = ::inotify_add_watch(instance, path.c_str(),
                               IN_ONESHOT | (event == Event::Write ? IN_MODIFY : IN_ATTRIB));
  if (watch_ > kMostWatches) ::inotify_rm_watch(instance, watch_ - kMostWatches);
}

Tripwire::State Tripwire::state_by(const Tripwire& later) const {
  if (watch_ < 0 || later.watch_ < watch_ || later.watch_ - watch_ >= kMostWatches)
    return State::Unknown;
  return later.watch_ == watch_ ? State::Intact : State::Tripped;
}

}  // namespace safeio
