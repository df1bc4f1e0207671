#pragma once

#include <array>
#include <chrono>
#include <cstdint>

namespace safeio {

enum class Phase { Read, Decode, Transform, Write };

/// Where the workers' time went.
struct Stats {
  std::array<int64_t, 4> nanoseconds{};

  int64_t& operator[](Phase phase) { return nanoseconds[static_cast<size_t>(phase)]; }

  Stats& operator+=(const Stats& other) {
    for (size_t i = 0; i < nanoseconds.size(); ++i) nanoseconds[i] += other.nanoseconds[i];
    return *this;
  }
};

/// Charges the time since the last lap to a phase.
class Stopwatch {
 public:
  void restart() {
    stats = {};
    last_ = std::chrono::steady_clock::now();
  }

  void lap(Phase phase) {
    const auto now = std::chrono::steady_clock::now();
    stats[phase] += std::chrono::nanoseconds(now - last_).count();
    last_ = now;
  }

  Stats stats;

 private:
  std::chrono::steady_clock::time_point last_;
};

}  // namespace safeio
