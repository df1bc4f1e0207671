#pragma once

namespace safeio {

/// Sets what `poll_interrupt` calls, on any thread. It ends the work by throwing. Set it before any
/// thread starts.
void set_interrupt_hook(void (*hook)());

/// Lets the user break off a long pass over a file. It calls the hook, at most every 50 ms on each
/// thread. The hook may wait for Python, so hold no lock.
void poll_interrupt();

}  // namespace safeio
