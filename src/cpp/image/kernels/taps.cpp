#include "image/kernels/taps.h"

#include <algorithm>
#include <cmath>

namespace safeio {
namespace {

/// The source pixel at or before an output's centre, and the fraction past it, as in cv::resize.
std::pair<int, float> linear_place(const Axis& axis, int index) {
  const double scale = 1.0 / (axis.length / axis.extent);
  const auto place = static_cast<float>((index + 0.5) * scale - 0.5 + axis.origin);
  const int before = static_cast<int>(place) - (place < 0 ? 1 : 0);
  return {before, place - static_cast<float>(before)};
}

/// Rounds halves to even, for values from 0 to 2^22, without a library call.
int16_t round_weight(float value) { return static_cast<int16_t>((value + 0x1p23F) - 0x1p23F); }

/// As Pillow rounds, which is what places its taps.
int round_half_up(double value) {
  return static_cast<int>(value + 0.5);  // NOLINT(bugprone-incorrect-roundings)
}

/// The antialiasing filters, with Pillow's geometry, which torchvision shares.
class Window {
 public:
  explicit Window(const Axis& axis)
      : axis_(axis),
        scale_(axis.extent / axis.length),
        narrowing_(1 / std::max(scale_, 1.0)),
        support_((axis.kernel == Kernel::Cubic ? 2 : 1) * std::max(scale_, 1.0)) {}

  [[nodiscard]] int begin(int index) const {
    return std::clamp(round_half_up(centre(index) - support_), 0, axis_.source_length - 1);
  }
  [[nodiscard]] int end(int index) const {
    return std::min(round_half_up(centre(index) + support_), axis_.source_length);
  }

  /// Writes the weights from `begin(index)` on, which add up to 1, and returns the largest.
  double weigh(int index, double* weights) const {
    const int first = begin(index), count = end(index) - first;
    const double middle = centre(index);
    double total = 0, largest = 0;
    for (int i = 0; i < count; ++i) {
      total += weights[i] = shape(std::abs((i + first - middle + 0.5) * narrowing_));
    }
    for (int i = 0; i < count; ++i) largest = std::max(largest, weights[i] /= total);
    return largest;
  }

 private:
  [[nodiscard]] double centre(int index) const { return axis_.origin + scale_ * (index + 0.5); }

  [[nodiscard]] double shape(double x) const {
    if (axis_.kernel == Kernel::Triangle) return std::max(1 - x, 0.0);
    constexpr double kA = -0.5;
    if (x < 1) return ((kA + 2) * x - (kA + 3)) * x * x + 1;
    return x < 2 ? ((kA * x - 5 * kA) * x + 8 * kA) * x - 4 * kA : 0;
  }

  const Axis& axis_;
  double scale_, narrowing_, support_;
};

Taps linear_taps(const Axis& axis, int start, int count, bool vertical, Scratch& scratch) {
  Taps taps{.count = 2, .precision = 11, .first = scratch.reserve<int32_t>(2 * size_t(count))};
  taps.weights = reinterpret_cast<int16_t*>(taps.first + count);
  const int origin = axis.reach(start, count).first;
  for (int i = 0; i < count; ++i) {
    auto [before, fraction] = linear_place(axis, start + i);
    // Past the border both taps fall on one pixel. Rows keep their two weights, which round apart.
    if (!vertical && (before < 0 || before >= axis.source_length - 1)) {
      before = std::clamp(before, 0, axis.source_length - 1);
      fraction = 0;
    }
    taps.first[i] = before - origin;
    taps.weights[2 * i] = round_weight((1 - fraction) * 2048);
    taps.weights[2 * i + 1] = round_weight(fraction * 2048);
  }
  return taps;
}

Taps antialiased_taps(const Axis& axis, int start, int count, Scratch& scratch) {
  const Window window(axis);
  Taps taps;
  for (int i = start; i < start + count; ++i) {
    taps.count = std::max(taps.count, (window.end(i) - window.begin(i) + 1) & ~1);
  }
  const size_t total = size_t(count) * taps.count, spare = taps.count + 2;
  auto* exact = scratch.reserve<double>(2 * total + spare + count);
  taps.first = reinterpret_cast<int32_t*>(exact + total + spare);
  taps.weights = reinterpret_cast<int16_t*>(taps.first + count);
  std::fill_n(exact, total, 0.0);

  // The largest weight sets the precision. It is at a border, where the window is cut short, or
  // close to the largest of these outputs.
  double largest = 0;
  for (const int i : {0, axis.length - 1}) {
    largest = std::max(largest, window.weigh(i, exact + total));
  }
  const int origin = window.begin(start);
  for (int i = 0; i < count; ++i) {
    taps.first[i] = window.begin(start + i) - origin;
    largest = std::max(largest, window.weigh(start + i, exact + size_t(i) * taps.count));
  }
  while (taps.precision < 22 && 0.5 + largest * (2 << taps.precision) < (1 << 15)) ++taps.precision;
  for (size_t i = 0; i < total; ++i) {
    const double weight = exact[i] * (1 << taps.precision);
    taps.weights[i] = static_cast<int16_t>(weight + (weight < 0 ? -0.5 : 0.5));
  }
  return taps;
}

}  // namespace

std::pair<int, int> Axis::reach(int start, int count) const {
  const int last = start + count - 1;
  if (kernel != Kernel::Linear) {
    const Window window(*this);
    return {window.begin(start), window.end(last) - window.begin(start)};
  }
  const int begin = std::clamp(linear_place(*this, start).first, 0, source_length - 1);
  const int end = std::clamp(linear_place(*this, last).first + 1, 0, source_length - 1) + 1;
  return {begin, end - begin};
}

void Axis::weigh(int index, double* weights) const {
  if (kernel != Kernel::Linear) {
    Window(*this).weigh(index, weights);
  } else if (reach(index, 1).second == 1) {
    weights[0] = 1;
  } else {
    weights[1] = linear_place(*this, index).second;
    weights[0] = 1 - weights[1];
  }
}

Taps Axis::taps(int start, int count, bool vertical, Scratch& scratch) const {
  if (kernel == Kernel::Linear) return linear_taps(*this, start, count, vertical, scratch);
  return antialiased_taps(*this, start, count, scratch);
}

}  // namespace safeio
