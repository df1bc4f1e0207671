#include "base/normal.h"

#include <cmath>
#include <numbers>

namespace safeio {

Quantiles normal_quantiles() {
  Quantiles table{};
  double x = 0;
  for (size_t i = table.size() / 2; i < table.size(); ++i) {
    const double share = (static_cast<double>(i) + 0.5) / static_cast<double>(table.size());
    for (int round = 0; round < 6; ++round) {  // Newton's method, from the quantile before.
      const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
      x -= (std::erfc(-x / std::numbers::sqrt2) / 2 - share) / density;
    }
    table[i] = static_cast<float>(x);
    table[table.size() - 1 - i] = -table[i];
  }
  return table;
}

namespace {
const Quantiles kQuantiles = normal_quantiles();
}  // namespace

void add_noise(std::span<float> values, float deviation, Rng& rng) {
  uint64_t bits = 0;
  for (size_t i = 0; i < values.size(); ++i, bits >>= 16) {
    if (i % 4 == 0) bits = rng.bits();
    values[i] += deviation * kQuantiles[bits % kQuantiles.size()];
  }
}

}  // namespace safeio
