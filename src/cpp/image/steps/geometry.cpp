#include "image/steps/geometry.h"

#include <utility>

#include "errors/error.h"
#include "image/steps/make_step.h"

namespace safeio::steps {
namespace {

class VerticalFlipOp final : public Op {
 public:
  static constexpr bool kAnyPixels = true;

  static constexpr bool kCommutesWithMirror = true;

  [[nodiscard]] Rect needs(Rect window) const override {
    return {window.x, input.height - window.bottom(), window.width, window.height};
  }

  View run(const View& in, Rect /*window*/, Workspace& workspace) const override {
    const View out = workspace.image(in.size(), in);
    for (int y = 0; y < in.height; ++y) {
      std::memcpy(out.row(y), in.row(in.height - 1 - y), in.row_bytes());
    }
    return out;
  }
};

void pad_or_crop(Plan& plan, Padding padding) {
  const auto take_cut = [](int& side) {
    return -std::min(std::exchange(side, std::max(side, 0)), 0);
  };
  const int left = take_cut(padding.left), top = take_cut(padding.top);
  const int across = left + take_cut(padding.right), down = top + take_cut(padding.bottom);
  pad(plan, padding);
  if (across + down > 0) {
    plan.crop({left, top, plan.size().width - across, plan.size().height - down});
  }
}

Error too_small(int64_t width, int64_t height, Size crop, const char* hint) {
  return {ErrorKind::Schema,
          cat("the image is ", width, "x", height, ", smaller than the crop of ", crop.width, "x",
              crop.height),
          hint};
}

Rect sample_crop(Size image, Interval scale, Interval ratio, Rng& rng) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const auto [width, height] = draw_sides(image, scale, ratio, rng);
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

std::shared_ptr<Step> resize_to(Size size, Resizing how) {
  return make_step(Sizing::fixed(size), [=](Plan& plan, Rng&) { resize(plan, size, how); });
}

std::shared_ptr<Step> resize_shorter(std::optional<int> shorter, std::optional<int> longest,
                                     Resizing how) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng&) {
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
           how);
  });
}

std::shared_ptr<Step> center_crop(Size size, bool pad_if_needed) {
  return make_step(Sizing::fixed(size), [=](Plan& plan, Rng&) {
    const int across = std::max(size.width - plan.size().width, 0);
    const int down = std::max(size.height - plan.size().height, 0);
    if (!pad_if_needed && across + down > 0) {
      throw too_small(plan.size().width, plan.size().height, size,
                      "move CenterCrop before Normalize, where it pads a small image");
    }
    pad(plan, {across / 2, down / 2, (across + 1) / 2, (down + 1) / 2});
    const auto offset = [](int spare) { return static_cast<int>(std::nearbyint(spare / 2.0)); };
    plan.crop({offset(plan.size().width - size.width), offset(plan.size().height - size.height),
               size.width, size.height});
  });
}

std::shared_ptr<Step> random_crop(Size size, const Padding& padding, bool pad_if_needed) {
  return make_step(Sizing::fixed(size), [=](Plan& plan, Rng& rng) {
    const int64_t width = int64_t{plan.size().width} + padding.left + padding.right;
    const int64_t height = int64_t{plan.size().height} + padding.top + padding.bottom;
    const auto across = static_cast<int>(std::max<int64_t>(size.width - width, 0));
    const auto down = static_cast<int>(std::max<int64_t>(size.height - height, 0));
    if (!pad_if_needed && across + down > 0) {
      throw too_small(width, height, size,
                      "put a Resize before RandomCrop, or give it pad_if_needed=True");
    }
    pad_or_crop(plan, {padding.left + across, padding.top + down, padding.right + across,
                       padding.bottom + down, padding.mode, padding.fill});
    plan.crop(place_at_random(size, plan.size(), rng));
  });
}

std::shared_ptr<Step> random_resized_crop(Size size, Interval scale, Interval ratio, Resizing how) {
  return make_step(Sizing::fixed(size), [=](Plan& plan, Rng& rng) {
    plan.crop(sample_crop(plan.size(), scale, ratio, rng));
    resize(plan, size, how);
  });
}

std::shared_ptr<Step> random_mirror(double probability) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    if (rng.chance(probability)) plan.mirror();
  });
}

std::shared_ptr<Step> random_vertical_flip(double probability) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    if (!rng.chance(probability)) return;
    plan.move_scaled(PointMap::upend(plan.size()),
                     [](Chain& chain) { chain.add<VerticalFlipOp>(chain.size()); });
  });
}

std::shared_ptr<Step> border(const Padding& padding) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng&) { pad_or_crop(plan, padding); });
}

}  // namespace safeio::steps
