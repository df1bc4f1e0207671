#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

namespace safeio {

/// SplitMix64, started from a sample's coordinates. The standard library's distributions differ
/// between platforms, so these are our own: a saved state resumes to the same bytes anywhere.
class Rng {
 public:
  Rng(uint64_t seed, uint64_t epoch, uint64_t place) : state_(seed) {
    state_ = bits() ^ epoch;
    state_ = bits() ^ place;
    state_ = bits();
  }

  uint64_t bits() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  /// In [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
  }

  /// In [low, high], both included.
  int between(int low, int high) {
    const auto count = static_cast<uint64_t>(int64_t{high} - low + 1);
    return static_cast<int>(low + static_cast<int64_t>(((bits() >> 32) * count) >> 32));
  }

  bool chance(double probability) { return uniform() < probability; }

  template <class List>
  void shuffle(List& list) {
    for (int i = static_cast<int>(list.size()) - 1; i > 0; --i)
      std::swap(list[i], list[between(0, i)]);
  }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  uint64_t state_;
};

}  // namespace safeio
