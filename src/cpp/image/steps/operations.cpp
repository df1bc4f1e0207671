#include "image/steps/operations.h"

#include "image/colour.h"
#include "image/filters.h"
#include "image/levels.h"

namespace safeio::steps {
namespace {

double draw_amount(const Magnitude& magnitude, double unit, Rng& rng) {
  double level = pick(magnitude.levels, rng);
  if (magnitude.deviation > 0) {
    level = std::isinf(magnitude.deviation) ? rng.uniform(0, level)
                                            : level + magnitude.deviation * rng.normal();
    level = std::clamp(level, 0.0, magnitude.most);
  }
  double change = magnitude.slope * level * unit;
  // A product that should be whole may fall just short.
  if (magnitude.whole) change = std::trunc(change * (1 + 1e-12));
  if (magnitude.either_sign && rng.chance(0.5)) change = -change;
  return std::clamp(magnitude.offset + change, magnitude.bounds[0], magnitude.bounds[1]);
}

Homography undo_rotation(double degrees, Size size) {
  // Whole turns change only the last bits, but those decide the ties of a right angle.
  const double angle = (degrees - 360 * std::floor(degrees / 360)) * std::numbers::pi / 180,
               cos = std::cos(angle), sin = std::sin(angle);
  const double x = size.width / 2.0, y = size.height / 2.0;
  return {cos, -sin, x - (cos * x - sin * y), sin, cos, y - (sin * x + cos * y), 0, 0, 1};
}

}  // namespace

void Operation::apply(Plan& plan, Rng& rng) const {
  if (!rng.chance(probability)) return;
  const Size size = plan.size();
  const int unit = kind == Kind::TranslateXShare   ? size.width
                   : kind == Kind::TranslateYShare ? size.height
                                                   : 1;
  const double amount = draw_amount(magnitude, unit, rng);
  const auto warp = [&](const Homography& back) {
    if (amount != 0) project(plan, back, pick(brushes, rng));
  };
  const auto levels = [&](LevelChange::Kind change, double most = 1e9) {
    change_levels(plan, {change, static_cast<float>(std::clamp(amount, 0.0, most))});
  };
  const auto colours = [&](ColourChange::Kind change) {
    ColourChanges changes = kTorchvisionColours;
    changes.add({change, amount});
    change_colours(plan, changes);
  };
  switch (kind) {
    case Kind::Identity:
      return;
    case Kind::ShearX:
      return warp({1, amount, 0, 0, 1, 0, 0, 0, 1});
    case Kind::ShearY:
      return warp({1, 0, 0, amount, 1, 0, 0, 0, 1});
    case Kind::TranslateX:
    case Kind::TranslateXShare:
      return warp({1, 0, amount, 0, 1, 0, 0, 0, 1});
    case Kind::TranslateY:
    case Kind::TranslateYShare:
      return warp({1, 0, 0, 0, 1, amount, 0, 0, 1});
    case Kind::Rotate:
      return warp(undo_rotation(amount, size));
    case Kind::Brightness:
      return levels(LevelChange::Kind::Brightness);
    case Kind::Color:
      return colours(ColourChange::Kind::Saturation);
    case Kind::Contrast:
      return colours(ColourChange::Kind::Contrast);
    case Kind::Sharpness:
      return sharpen(plan, amount);
    case Kind::Posterize:
      return levels(LevelChange::Kind::Posterize, 8);
    case Kind::Solarize:
      return levels(LevelChange::Kind::Solarize);
    case Kind::SolarizeAdd:
      return levels(LevelChange::Kind::SolarizeAdd);
    case Kind::AutoContrast:
      return levels(LevelChange::Kind::Autocontrast);
    case Kind::Equalize:
      return levels(LevelChange::Kind::Equalize);
    case Kind::Invert:
      return levels(LevelChange::Kind::Invert);
    case Kind::Blur:
      return blur_as_pillow(plan, amount);
    case Kind::BlurUpTo:
      return blur_as_pillow(plan, rng.uniform(0.1, amount));
  }
}

}  // namespace safeio::steps
