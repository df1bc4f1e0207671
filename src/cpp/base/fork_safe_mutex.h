#pragma once

#include <mutex>

namespace safeio {

/// A mutex that a forked child finds unlocked, with the data behind it whole: fork() takes every
/// one of them first. For that reason, never lock, create or destroy one while holding another.
class ForkSafeMutex {
 public:
  ForkSafeMutex();
  ~ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

/// The one mutex that fork() takes before those, and under which they may therefore be used.
std::mutex& outermost_mutex();

/// How many forks lie between the first process and this one. An object that remembers it can
/// tell that it was inherited, and that its threads are gone.
unsigned fork_generation();

}  // namespace safeio
