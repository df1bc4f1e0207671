#include "image/steps/photometric.h"

#include <optional>
#include <utility>

#include "image/colour.h"
#include "image/filters.h"
#include "image/kernels/hue.h"
#include "image/steps/make_step.h"

namespace safeio::steps {
namespace {

using Kind = ColourChange::Kind;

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

}  // namespace

std::shared_ptr<Step> colour_jitter(Interval brightness, Interval contrast, Interval saturation,
                                    Interval hue) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    std::array<std::optional<ColourChange>, 4> order{
        ColourChange{Kind::Brightness, draw(brightness, rng)},
        ColourChange{Kind::Contrast, draw(contrast, rng)},
        ColourChange{Kind::Saturation, draw(saturation, rng)}, std::nullopt};  // The last is hue.
    rng.shuffle(order);
    const double turns = draw(hue, rng);
    ColourChanges changes = kTorchvisionColours;
    for (const std::optional<ColourChange>& change : order) {
      if (change) {
        changes.add(*change);
      } else if (turns != 0 && plan.channels() > 1) {
        change_colours(plan, std::exchange(changes, kTorchvisionColours));
        plan.paint_with<HueOp>(turns);
      }
    }
    change_colours(plan, changes);
  });
}

std::shared_ptr<Step> random_grey(double probability) {
  ColourChanges changes = kTorchvisionColours;
  changes.add({Kind::Saturation, 0});
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    if (rng.chance(probability)) change_colours(plan, changes);
  });
}

std::shared_ptr<Step> gaussian_blur(Size kernel, Interval sigma) {
  return make_step(Sizing::of_input(),
                   [=](Plan& plan, Rng& rng) { blur(plan, kernel, draw(sigma, rng)); });
}

std::shared_ptr<Step> random_levels(double probability, LevelChange change) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    if (rng.chance(probability)) change_levels(plan, change);
  });
}

std::shared_ptr<Step> random_sharpness(double probability, double factor) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    if (rng.chance(probability)) sharpen(plan, factor);
  });
}

}  // namespace safeio::steps
