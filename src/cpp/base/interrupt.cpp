#include "base/interrupt.h"

#include <chrono>

namespace safeio {
namespace {

void (*interrupt_hook)() = nullptr;
void (*aside_hook)(const std::function<void()>&) = nullptr;

}  // namespace

void set_interrupt_hook(void (*hook)()) { interrupt_hook = hook; }

void set_aside_hook(void (*hook)(const std::function<void()>&)) { aside_hook = hook; }

void run_aside(const std::function<void()>& wait) {
  aside_hook != nullptr ? aside_hook(wait) : wait();
}

void poll_interrupt() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point due;
  if (interrupt_hook == nullptr || Clock::now() < due) return;
  due = Clock::now() + std::chrono::milliseconds(50);
  interrupt_hook();
}

}  // namespace safeio
