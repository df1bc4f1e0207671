#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "errors/error.h"

namespace safeio {

using Clock = std::chrono::steady_clock;

/// How long a read may take. Unset: for ever.
using Timeout = std::optional<std::chrono::duration<double>>;

Error timeout_error(const std::string& name, std::chrono::duration<double> timeout);

/// The threads of one run. They call storage directly, which costs cached data nothing. In return
/// the crew watches them from outside: it reports a call that takes too long, and on stopping it
/// leaves behind a thread that is stuck in one.
class Crew {
 public:
  enum class Role { Worker, Io };
  struct Member;

  /// Starts a thread, unless the crew has stopped. `work` must not throw.
  void start(Role role, std::function<void()> work);

  /// What each thread keeps alive, since it may outlast `stop`. It must own the crew.
  void keep_alive(std::weak_ptr<void> owner) { owner_ = std::move(owner); }

  /// Sets `stopping`. Whoever waits for that on a condition must then be woken, before `finish`.
  void ask_to_stop() { stopping_ = true; }
  [[nodiscard]] const std::atomic<bool>& stopping() const { return stopping_; }

  /// Joins the threads, but for those that hang in storage. Any thread but they may call it.
  void finish();

  /// Throws a Storage error if some thread's call has taken longer than `timeout`.
  void check_overdue(Timeout timeout);

 private:
  std::weak_ptr<void> owner_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::list<std::pair<std::shared_ptr<Member>, std::thread>> members_;
};

/// The calling thread's role, if it is in a crew.
std::optional<Crew::Role> crew_role();

/// Shows the calling thread's crew, if it has one, that it is in a call which may never return.
class Waiting {
 public:
  /// `name` is the file's, and must outlive this. Throws if the crew is stopping.
  explicit Waiting(const std::string& name, size_t bytes = 0);
  ~Waiting();
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;

 private:
  Crew::Member* member_;
  size_t bytes_;
};

/// A thread's calls to storage, and the time that they took beyond what copying explains.
struct Delay {
  int64_t calls = 0, nanoseconds = 0;
};

/// Of the calling member of a crew, since it last asked.
Delay take_delay();

/// For loops that wait. Throws if the calling thread's crew is stopping, or on Ctrl-C.
void check_stop();

/// How often a crew has left threads behind. What such a thread was doing may never be finished.
unsigned times_threads_were_left();

/// For the process's exit: a thread that was left behind will not run on if its call returns.
void freeze_threads_left_behind();

}  // namespace safeio
