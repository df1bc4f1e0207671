#pragma once

// How a thread that must stay responsive makes a call that may never return: it has a helper thread
// make it, and waits for as long as it likes.

#include <any>
#include <map>
#include <tuple>

#include "storage/crew.h"

namespace safeio {

/// Names a call to storage.
struct Request {
  enum Kind { Open, Add, Read, Stat, Lock, Exists, IsLink, Resolve };

  const std::string& name;  ///< Of the file.
  Kind kind;
  uint64_t offset = 0, count = 0;
};

class Errand;

/// Lets code that holds a lock use storage. While one is active, a call that would wait long throws
/// `WouldBlock`. The code then lets go of its lock, calls `catch_up`, and starts again; each
/// request that it repeats is answered from memory.
class Attempts {
 public:
  struct WouldBlock : std::exception {};

  /// Makes `attempts` active on this thread.
  class Scope {
   public:
    explicit Scope(Attempts& attempts);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
  };

  static Attempts* active();

  /// Waits for the call that threw `WouldBlock`.
  void catch_up();

  /// Whether to give up at once. Otherwise an attempt may wait for a quarter of a second in all.
  bool hurried = false;

 private:
  friend std::any hand_over(const Request& request, std::function<std::any()> call);

  std::any answer(const Request& request, std::function<std::any()> call);

  std::map<std::tuple<std::string, Request::Kind, uint64_t, uint64_t>, std::shared_ptr<Errand>>
      made_;
  std::shared_ptr<Errand> awaited_;
  Clock::duration waited_{}, patience_ = std::chrono::milliseconds(250);
};

/// Whether this thread may itself wait for `name`. Python is never run on a worker.
bool may_block(const std::string& name);

/// Runs `call` on a helper thread. The wait ends on Ctrl-C, on a time-out, or when the crew stops.
std::any hand_over(const Request& request, std::function<std::any()> call);

struct NamedCall {
  std::string name;  ///< Of the file.
  std::function<std::any()> call;
};

/// As `hand_over` for each, with many under way at once.
std::vector<std::any> hand_over_all(std::vector<NamedCall> calls);

/// Returns `call()`, which may block for ever, without letting it hold up Ctrl-C, a time-out or a
/// stop. `call` may outlive its caller, so it must own all that it uses.
template <class Call>
auto blocking(const Request& request, Call call) {
  using Result = decltype(call());
  if (!may_block(request.name)) {
    return std::any_cast<Result>(
        hand_over(request, [call = std::move(call)] { return std::any(call()); }));
  }
  const Waiting waiting(request.name, request.count);
  return call();
}

/// Sets the time-out of the calling thread, which is in no crew, and returns the one that it had.
Timeout set_own_timeout(Timeout timeout);

}  // namespace safeio
