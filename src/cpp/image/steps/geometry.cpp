#include "image/steps/geometry.h"

#include "errors/error.h"
#include "image/steps/make_step.h"

namespace safeio::steps {
namespace {

Rect place_at_random(Size crop, Size image, Rng& rng) {
  const int y = rng.between(0, image.height - crop.height);
  return {rng.between(0, image.width - crop.width), y, crop.width, crop.height};
}

Rect sample_crop(Size image, std::array<double, 2> scale, std::array<double, 2> ratio, Rng& rng) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = static_cast<double>(image.area()) * rng.uniform(scale[0], scale[1]);
    const double aspect = std::exp(rng.uniform(std::log(ratio[0]), std::log(ratio[1])));
    const double width = std::nearbyint(std::sqrt(area * aspect));
    const double height = std::nearbyint(std::sqrt(area / aspect));
    if (width >= 1 && width <= image.width && height >= 1 && height <= image.height) {
      return place_at_random({static_cast<int>(width), static_cast<int>(height)}, image, rng);
    }
  }
  const auto side = [](double length) {
    return std::max(static_cast<int>(std::nearbyint(length)), 1);
  };
  const double aspect = static_cast<double>(image.width) / image.height;
  Size crop = image;
  if (aspect < ratio[0]) crop.height = side(image.width / ratio[0]);
  if (aspect > ratio[1]) crop.width = side(image.height * ratio[1]);
  return {(image.width - crop.width) / 2, (image.height - crop.height) / 2, crop.width,
          crop.height};
}

}  // namespace

std::shared_ptr<Step> resize_to(Size size, Filter filter) {
  return make_step([=](Plan& plan, Rng&) { resize(plan, size, filter); });
}

std::shared_ptr<Step> resize_shorter(std::optional<int> shorter, std::optional<int> longest,
                                     Filter filter) {
  return make_step([=](Plan& plan, Rng&) {
    const auto [width, height] = plan.size();
    const double old_short = std::min(width, height), old_long = std::max(width, height);
    double new_short = shorter.value_or(0), new_long = std::floor(new_short * old_long / old_short);
    if (longest && (!shorter || new_long > *longest)) {
      new_short = shorter ? *longest * new_short / new_long : *longest * old_short / old_long;
      new_long = *longest;
    }
    resize(plan,
           width <= height ? plan.checked_size(new_short, new_long)
                           : plan.checked_size(new_long, new_short),
           filter);
  });
}

std::shared_ptr<Step> center_crop(Size size) {
  return make_step([=](Plan& plan, Rng&) {
    const int across = std::max(size.width - plan.size().width, 0);
    const int down = std::max(size.height - plan.size().height, 0);
    pad(plan, {across / 2, down / 2, (across + 1) / 2, (down + 1) / 2});
    const auto offset = [](int spare) { return static_cast<int>(std::nearbyint(spare / 2.0)); };
    plan.crop({offset(plan.size().width - size.width), offset(plan.size().height - size.height),
               size.width, size.height});
  });
}

std::shared_ptr<Step> random_crop(Size size, const Padding& padding, bool pad_if_needed) {
  return make_step([=](Plan& plan, Rng& rng) {
    pad(plan, padding);
    const int across = std::max(size.width - plan.size().width, 0);
    const int down = std::max(size.height - plan.size().height, 0);
    if (!pad_if_needed && across + down > 0) {
      throw Error(ErrorKind::Schema,
                  cat("the image is ", plan.size().width, "x", plan.size().height,
                      ", smaller than the crop of ", size.width, "x", size.height),
                  "put a Resize before RandomCrop, or give it pad_if_needed=True");
    }
    pad(plan, {across, down, across, down, padding.mode, padding.fill});
    plan.crop(place_at_random(size, plan.size(), rng));
  });
}

std::shared_ptr<Step> random_resized_crop(Size size, std::array<double, 2> scale,
                                          std::array<double, 2> ratio, Filter filter) {
  return make_step([=](Plan& plan, Rng& rng) {
    plan.crop(sample_crop(plan.size(), scale, ratio, rng));
    resize(plan, size, filter);
  });
}

std::shared_ptr<Step> random_mirror(double probability) {
  return make_step([=](Plan& plan, Rng& rng) {
    if (rng.chance(probability)) plan.mirror();
  });
}

}  // namespace safeio::steps
