#include "engine/read_ahead.h"

#include <sys/resource.h>

#include <algorithm>

namespace safeio {
namespace {

constexpr int64_t kSlowRead = 40'000;  // Nanoseconds; hardly any device is faster.
constexpr size_t kDistance = 256, kStride = 16, kActiveFor = 4096;

}  // namespace

ReadAhead::~ReadAhead() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

int64_t ReadAhead::waits() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

void ReadAhead::report(size_t place, int64_t nanoseconds_a_read, int64_t earlier_waits) {
  if (nanoseconds_a_read > kSlowRead && waits() > earlier_waits) active_until_ = place + kActiveFor;
  if (place >= active_until_) return;
  const std::lock_guard lock(mutex_);
  const size_t goal = std::min((place + kDistance) / kStride * kStride, positions_.size());
  if (goal <= goal_) return;
  goal_ = goal;
  next_ = std::max(next_, place);
  try {
    if (!thread_.joinable()) thread_ = std::thread(&ReadAhead::run, this);
  } catch (const std::exception&) {
    return;  // Loading goes on without it.
  }
  wake_.notify_one();
}

void ReadAhead::run() {
  std::unique_ptr<Reader> reader;
  for (;;) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return stopping_ || next_ < goal_; });
    if (stopping_) return;
    const int64_t position = positions_[next_++];
    lock.unlock();
    try {
      if (!reader) reader = source_.reader();
      reader->will_need(position);
    } catch (const std::exception&) {
      continue;  // The worker that reads this sample will meet the same failure, and report it.
    }
  }
}

}  // namespace safeio
