#include "image/filters.h"

#include "image/kernels/convolve.h"
#include "image/kernels/sharpen.h"
#include "image/pad.h"

namespace safeio {
namespace {

class SharpenOp final : public Op {
 public:
  static constexpr bool kCommutesWithMirror = true;

  explicit SharpenOp(double factor) : factor_(static_cast<float>(factor)) {}

  [[nodiscard]] Rect needs(Rect window) const override {
    const int x = std::max(window.x - 1, 0), y = std::max(window.y - 1, 0);
    return {x, y, std::min(window.right() + 1, input.width) - x,
            std::min(window.bottom() + 1, input.height) - y};
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(window.size(), in.channels);
    const View same = in.part(window.within(needs(window)));
    const size_t pixel = in.channels, count = out.row_bytes();
    const size_t begin = window.x == 0 ? pixel : 0;
    const size_t end = count - (window.right() == input.width ? pixel : 0);
    for (int y = 0; y < out.height; ++y) {
      const uint8_t* from = same.row(y);
      uint8_t* to = out.row(y);
      if (window.y + y == 0 || window.y + y == input.height - 1) {
        std::memcpy(to, from, count);
        continue;
      }
      sharpen_row(from + begin, end - begin, in, factor_, to + begin);
      std::copy_n(from, begin, to);
      std::copy(from + end, from + count, to + end);
      for (size_t i = 3; pixel == 4 && i < count; i += 4) to[i] = from[i];
    }
    return out;
  }

 private:
  float factor_;
};

/// Writes a kernel's weights, from the middle outwards.
using Weigh = void (*)(double sigma, std::span<float> half);

void gaussian(double sigma, std::span<float> half) {
  const int reach = static_cast<int>(half.size()) - 1;
  const auto bell = [sigma](int x) { return std::exp(-0.5 * (x / sigma) * (x / sigma)); };
  double total = 1;
  for (int x = 1; x <= reach; ++x) total += 2 * bell(x);
  for (int x = 0; x <= reach; ++x) half[x] = static_cast<float>(bell(x) / total);
}

/// A box with a third of the variance: `inner` whole pixels on each side of the middle, and a part
/// of one more.
struct Box {
  explicit Box(double sigma) : inner(sigma * sigma < 2 ? 0 : 1) {
    const double variance = sigma * sigma / 3, next = inner + 1;
    part = (2 * inner + 1) * (inner * next / 3 - variance) / (2 * (variance - next * next));
  }

  double operator()(int x) const {
    const double weight = std::abs(x) <= inner ? 1 : std::abs(x) == inner + 1 ? part : 0;
    return weight / (2 * (inner + part) + 1);
  }

  int inner;
  double part;
};

void three_boxes(double sigma, std::span<float> half) {
  const Box box(sigma);
  for (int x = 0; x < std::ssize(half); ++x) {
    double sum = 0;
    for (int a = -2; a <= 2; ++a) {
      for (int b = -2; b <= 2; ++b) sum += box(a) * box(b) * box(x - a - b);
    }
    half[x] = static_cast<float>(sum);
  }
}

/// Its input has a border as wide as the kernel reaches.
class BlurOp final : public Op {
 public:
  static constexpr bool kCommutesWithMirror = true;

  BlurOp(Size reach, Weigh weigh, double sigma) : reach_(reach), weigh_(weigh), sigma_(sigma) {}

  [[nodiscard]] Rect needs(Rect window) const override {
    return {window.x, window.y, window.width + 2 * reach_.width, window.height + 2 * reach_.height};
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(window.size(), in.channels);
    convolve(in, weights(reach_.width, workspace.temporary[0]),
             weights(reach_.height, workspace.temporary[1]), out, workspace.temporary[2]);
    return out;
  }

 private:
  std::span<const float> weights(int reach, Scratch& scratch) const {
    const std::span<float> half(scratch.reserve<float>(reach + 1), reach + 1);
    weigh_(sigma_, half);
    return half;
  }

  Size reach_;
  Weigh weigh_;
  double sigma_;
};

void add_blur(Plan& plan, Size reach, PadMode border, Weigh weigh, double sigma) {
  plan.paint([&](Chain& chain) {
    const Size size = chain.size();
    pad(chain, {reach.width, reach.height, reach.width, reach.height, border});
    chain.add<BlurOp>(size, reach, weigh, sigma);
  });
}

}  // namespace

void sharpen(Plan& plan, double factor) {
  plan.paint([factor](Chain& chain) {
    const Size size = chain.size();
    if (factor != 1 && std::min(size.width, size.height) > 2) chain.add<SharpenOp>(size, factor);
  });
}

void blur(Plan& plan, Size kernel, double sigma) {
  // All the weights past five deviations add up to less than a thousandth of a grey level.
  const auto within = [sigma](int side) {
    return static_cast<int>(std::min((side - 1) / 2.0, 5 * sigma));
  };
  const Size reach{within(kernel.width), within(kernel.height)};
  if (reach != Size{}) add_blur(plan, reach, PadMode::Reflect, gaussian, sigma);
}

void blur_as_pillow(Plan& plan, double sigma) {
  const int reach = 3 * (Box(sigma).inner + 1);
  add_blur(plan, {reach, reach}, PadMode::Symmetric, three_boxes, sigma);
}

}  // namespace safeio
