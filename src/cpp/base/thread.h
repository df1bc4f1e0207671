#pragma once

#include <functional>
#include <thread>

namespace safeio {

/// Starts a thread that can throw even once memory has run out. Throws a ConfigError if the system
/// refuses. `work` must not throw.
std::thread start_thread(const char* name, std::function<void()> work);

/// Puts the calling thread to sleep until the process ends.
[[noreturn]] void park_thread();

}  // namespace safeio
