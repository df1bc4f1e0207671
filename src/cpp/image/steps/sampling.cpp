#include "image/steps/sampling.h"

namespace safeio::steps {
namespace {

/// The logarithm of a draw from Gamma(`shape`), by Marsaglia and Tsang's method. For a small shape
/// the draw itself would underflow.
double log_gamma(double shape, Rng& rng) {
  const double d = shape + 2.0 / 3;  // This draws for shape + 1, and the last term corrects that.
  while (true) {
    const double x = rng.normal(), root = 1 + x / std::sqrt(9 * d), v = root * root * root;
    if (v > 0 && std::log(1 - rng.uniform()) <= x * x / 2 + d * (1 - v + std::log(v))) {
      return std::log(d * v) + std::log(1 - rng.uniform()) / shape;
    }
  }
}

}  // namespace

double draw_beta(double a, double b, Rng& rng) {
  const double first = log_gamma(a, rng);
  return 1 / (1 + std::exp(log_gamma(b, rng) - first));
}

}  // namespace safeio::steps
