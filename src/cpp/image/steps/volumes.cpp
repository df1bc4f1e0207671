#include "image/steps/volumes.h"

#include <algorithm>

#include "image/steps/make_step.h"

namespace safeio::steps {

std::shared_ptr<Step> center_crop_volume(Volume::Sides size) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng&) {
    Volume::Sides corner{};
    for (size_t axis = 0; axis < 3; ++axis)
      corner[axis] = std::llrint(static_cast<double>(plan.volume.sides[axis] - size[axis]) / 2);
    plan.volume.crop(corner, size);
  });
}

std::shared_ptr<Step> random_crop_volume(Volume::Sides size, double foreground) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    Volume& volume = plan.volume;
    std::optional<Volume::Sides> centre;
    if (rng.chance(foreground) && volume.pick_labelled) centre = volume.pick_labelled(volume, rng);
    Volume::Sides corner{};
    for (size_t axis = 0; axis < 3; ++axis) {
      const int64_t side = volume.sides[axis], spare = std::max<int64_t>(side - size[axis], 0);
      if (!centre) {
        corner[axis] = rng.between(0, static_cast<int>(spare));
        continue;
      }
      const int64_t place = volume.flipped[axis] ? side - 1 - (*centre)[axis] : (*centre)[axis];
      corner[axis] = std::clamp<int64_t>(place - size[axis] / 2, 0, spare);
    }
    volume.crop(corner, size);
  });
}

std::shared_ptr<Step> random_flip_volume(size_t axis, double probability) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    if (rng.chance(probability)) plan.volume.flipped.at(axis) ^= true;
  });
}

std::shared_ptr<Step> change_volume(double probability, Interval factor, float deviation,
                                    Volume::Units units) {
  return make_step(Sizing::of_input(), [=, units = std::move(units)](Plan& plan, Rng& rng) {
    if (!rng.chance(probability)) return;
    const auto drawn = static_cast<float>(draw(factor, rng));
    plan.volume.changes.push_back({&units, drawn, deviation, rng.bits()});
  });
}

}  // namespace safeio::steps
