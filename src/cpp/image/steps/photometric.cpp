#include "image/steps/photometric.h"

#include <optional>
#include <utility>

#include "image/colour.h"
#include "image/kernels/convolve.h"
#include "image/kernels/hue.h"
#include "image/pad.h"
#include "image/steps/make_step.h"

namespace safeio::steps {
namespace {

using Kind = ColourChange::Kind;

constexpr ColourChanges kNoChanges{.grey_weights = {0.2989F, 0.587F, 0.114F},
                                   .rounding = Rounding::Truncate};

class HueOp final : public Op {
 public:
  static constexpr bool kCommutesWithMirror = true;

  explicit HueOp(double turns) : turns_(static_cast<float>(turns)) {}

  [[nodiscard]] Rect needs(Rect window) const override { return window; }

  View run(const View& in, Rect /*window*/, Workspace& workspace) const override {
    const View out = workspace.image(in.size(), in.channels);
    turn_hue(in, turns_, out);
    return out;
  }

 private:
  float turns_;
};

/// Its input has a border as wide as the kernel reaches.
class BlurOp final : public Op {
 public:
  static constexpr bool kCommutesWithMirror = true;

  BlurOp(Size reach, double sigma) : reach_(reach), sigma_(sigma) {}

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
    const auto bell = [this](int x) { return std::exp(-0.5 * (x / sigma_) * (x / sigma_)); };
    double total = 1;
    for (int x = 1; x <= reach; ++x) total += 2 * bell(x);
    for (int x = 0; x <= reach; ++x) half[x] = static_cast<float>(bell(x) / total);
    return half;
  }

  Size reach_;
  double sigma_;
};

}  // namespace

std::shared_ptr<Step> colour_jitter(Interval brightness, Interval contrast, Interval saturation,
                                    Interval hue) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    std::array<std::optional<ColourChange>, 4> order{
        ColourChange{Kind::Brightness, draw(brightness, rng)},
        ColourChange{Kind::Contrast, draw(contrast, rng)},
        ColourChange{Kind::Saturation, draw(saturation, rng)}, std::nullopt};  // The last is hue.
    for (int i = 3; i > 0; --i) std::swap(order[i], order[rng.between(0, i)]);
    const double turns = draw(hue, rng);
    ColourChanges changes = kNoChanges;
    for (const std::optional<ColourChange>& change : order) {
      if (change) {
        changes.add(*change);
      } else if (turns != 0 && plan.channels() > 1) {
        change_colours(plan, std::exchange(changes, kNoChanges));
        plan.paint_with<HueOp>(turns);
      }
    }
    change_colours(plan, changes);
  });
}

std::shared_ptr<Step> random_grey(double probability) {
  ColourChanges changes = kNoChanges;
  changes.add({Kind::Saturation, 0});
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    if (rng.chance(probability)) change_colours(plan, changes);
  });
}

std::shared_ptr<Step> gaussian_blur(Size kernel, Interval sigma) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    const double drawn = draw(sigma, rng);
    // All the weights past five deviations add up to less than a thousandth of a grey level.
    const auto reach = [drawn](int side) {
      return static_cast<int>(std::min((side - 1) / 2.0, 5 * drawn));
    };
    const int across = reach(kernel.width), down = reach(kernel.height);
    if (across + down == 0) return;
    plan.paint([&](Chain& chain) {
      const Size size = chain.size();
      pad(chain, {across, down, across, down, PadMode::Reflect});
      chain.add<BlurOp>(size, Size{across, down}, drawn);
    });
  });
}

}  // namespace safeio::steps
