#pragma once

#include <functional>

namespace safeio {

/// Calls `work` with each number below `count`, on up to `threads` I/O threads. It throws what the
/// lowest number threw, and gives up on Ctrl-C or at the calling thread's time-out. A call that
/// hangs is left behind, so `work` must own all that it uses.
void in_parallel(size_t count, size_t threads, std::function<void(size_t)> work);

}  // namespace safeio
