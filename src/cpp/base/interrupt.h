#pragma once

#include <functional>

namespace safeio {

/// Sets what `poll_interrupt` calls, on any thread. It ends the work by throwing. Set it before any
/// thread starts.
void set_interrupt_hook(void (*hook)());

/// Lets the user break off a long pass over a file. It calls the hook, at most every 50 ms on each
/// thread. The hook may wait for Python, so hold no lock.
void poll_interrupt();

/// Sets what `run_aside` calls. Set it before any thread starts.
void set_aside_hook(void (*hook)(const std::function<void()>& wait));

/// Calls `wait`, and lets Python's other threads run meanwhile, even if the caller has the GIL.
void run_aside(const std::function<void()>& wait);

}  // namespace safeio
