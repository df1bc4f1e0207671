#include "image/steps/timm.h"

#include "image/steps/make_step.h"

namespace safeio::steps {

std::shared_ptr<Step> resize_keeping_ratio(Size size, double longest, const Stretching& stretching,
                                           Resizing how) {
  const bool varies = stretching.scale_probability > 0 || stretching.aspect_probability > 0;
  return make_step(varies ? Sizing::random() : Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    const Size from = plan.size();
    const auto [least, most] =
        std::minmax({1.0 * from.width / size.width, 1.0 * from.height / size.height});
    const double ratio = most * longest + least * (1 - longest);
    double scale = 1, aspect = 1;
    if (rng.chance(stretching.scale_probability)) {
      scale = draw(stretching.scale, rng);
      if (stretching.scale_is_area) scale = 1 / std::sqrt(scale);
    }
    if (rng.chance(stretching.aspect_probability))
      aspect = std::sqrt(draw_ratio(stretching.aspect, rng));
    resize(plan,
           plan.checked_size(std::nearbyint(from.width * (scale * aspect) / ratio),
                             std::nearbyint(from.height * (scale / aspect) / ratio)),
           how);
  });
}

std::shared_ptr<Step> crop_or_pad(Size size, const Padding& border, bool at_random) {
  return make_step(Sizing::fixed(size), [=](Plan& plan, Rng& rng) {
    const Size from = plan.size();
    // Where the result starts in the image: before it, if there is nothing to spare.
    const auto start = [&](int spare) {
      if (at_random) return rng.between(std::min(spare, 0), std::max(spare, 0));
      return spare < 0 ? spare / 2 : static_cast<int>(std::nearbyint(spare / 2.0));
    };
    const int y = start(from.height - size.height), x = start(from.width - size.width);
    pad(plan, {std::max(-x, 0), std::max(-y, 0), std::max(x + size.width - from.width, 0),
               std::max(y + size.height - from.height, 0), border.mode, border.fill});
    plan.crop({std::max(x, 0), std::max(y, 0), size.width, size.height});
  });
}

}  // namespace safeio::steps
