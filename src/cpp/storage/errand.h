#pragma once

// How a thread that must stay responsive makes a call that may never return: it has a helper thread
// make it, and waits for as long as it likes.

#include <any>
#include <vector>

#include "storage/crew.h"

namespace safeio {

/// Whether this thread may itself wait for `name`. Python is never run on a worker.
bool may_block(const std::string& name);

/// Runs `call` on a helper thread. The wait ends on Ctrl-C, on a time-out, or when the crew stops.
/// `name` is the file's, and `bytes` are how many the call moves.
std::any hand_over(const std::string& name, std::function<std::any()> call, size_t bytes = 0);

struct NamedCall {
  std::string name;  ///< Of the file.
  std::function<std::any()> call;
};

/// As `hand_over` for each, with many under way at once.
std::vector<std::any> hand_over_all(std::vector<NamedCall> calls);

/// Returns `call()`, which may block for ever, without letting it hold up Ctrl-C, a time-out or a
/// stop. `call` may outlive its caller, so it must own all that it uses.
template <class Call>
auto blocking(const std::string& name, Call call, size_t bytes = 0) {
  using Result = decltype(call());
  if (!may_block(name)) {
    return std::any_cast<Result>(
        hand_over(name, [call = std::move(call)] { return std::any(call()); }, bytes));
  }
  const Waiting waiting(name, bytes);
  return call();
}

/// Sets the time-out of the calling thread, which is in no crew, and returns the one that it had.
Timeout set_own_timeout(Timeout timeout);

}  // namespace safeio
