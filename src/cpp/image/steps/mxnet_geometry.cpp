#include "errors/error.h"
#include "image/pad.h"
#include "image/steps/make_step.h"
#include "image/steps/mxnet.h"
#include "image/warp.h"

namespace safeio::steps {
namespace {

/// Plans one image. The arithmetic is float32 wherever MXNet's is, since sizes are truncated.
class GeometryPlanner {
 public:
  GeometryPlanner(const MXNetGeometry& settings, Plan& plan, Rng& rng)
      : settings_(settings), plan_(plan), rng_(rng) {}

  void run() {
    if (settings_.resize > 0) resize_shorter(plan_, settings_.resize, settings_.inter_method, rng_);
    if (warps()) warp_at_random();
    const int side = settings_.pad;
    pad(plan_, {side, side, side, side, PadMode::Constant, fill()});
    if (settings_.crop_size.most > 0) return crop_square();
    if (!settings_.random_resized_crop || !crop_area()) crop_plain();
  }

 private:
  float draw(Range<float> range) {
    return static_cast<float>(rng_.uniform(range.least, range.most));
  }

  [[nodiscard]] Fill fill() const {
    const double value = settings_.fill_value;
    return {{value, value, value, 0}};
  }

  Filter filter_for(Size to) { return mxnet_filter(settings_.inter_method, plan_, to, rng_); }

  void resize_to(Size size) { resize(plan_, size, filter_for(size)); }

  [[nodiscard]] bool warps() const {
    const MXNetGeometry& s = settings_;
    return s.max_rotate_angle > 0 || !s.rotate_list.empty() || s.max_shear_ratio > 0 ||
           !s.random_scale.is_just(1) || (!s.random_resized_crop && !s.aspect_ratio.is_just(1)) ||
           s.img_size.least != 0 || s.img_size.most != MXNetGeometry().img_size.most;
  }

  int draw_degrees() {
    const std::vector<int>& list = settings_.rotate_list;
    if (list.empty()) return rng_.between(-settings_.max_rotate_angle, settings_.max_rotate_angle);
    return list[rng_.between(0, static_cast<int>(list.size()) - 1)];
  }

  void warp_at_random() {
    const float shear = draw({-settings_.max_shear_ratio, settings_.max_shear_ratio});
    const double angle = draw_degrees() / 180.0 * std::numbers::pi;
    const auto cos = static_cast<float>(std::cos(angle)), sin = static_cast<float>(std::sin(angle));
    const float scale = draw(settings_.random_scale);
    const float aspect = settings_.random_resized_crop ? 1 : draw(settings_.aspect_ratio);
    const float across = 2 * scale / (1 + aspect), down = aspect * across;
    const float a = across * cos - shear * sin * down, b = across * sin + shear * cos * down;
    const float c = -sin * down, d = cos * down;

    const auto width = static_cast<float>(plan_.size().width);
    const auto height = static_cast<float>(plan_.size().height);
    const auto limited = [&](float side) {
      return std::max(settings_.img_size.least, std::min(settings_.img_size.most, scale * side));
    };
    const float new_width = limited(width), new_height = limited(height);
    const Size size = plan_.checked_size(new_width, new_height);
    warp(plan_, size,
         {.matrix = {a, b, (new_width - (a * width + b * height)) / 2, c, d,
                     (new_height - (c * width + d * height)) / 2},
          .filter = filter_for(size),
          .fill = fill()});
  }

  void cut(Size size, bool at_random) {
    const auto start = [&](int spare) {
      return at_random && spare > 0 ? rng_.between(0, spare) : spare / 2;
    };
    plan_.crop({start(plan_.size().width - size.width), start(plan_.size().height - size.height),
                size.width, size.height});
  }

  /// False if no crop was made.
  bool crop_area() {
    if (settings_.random_area.is_just(1) && settings_.aspect_ratio.is_just(1)) return false;
    const Size image = plan_.size();
    for (int attempt = 0; attempt < 10; ++attempt) {
      const float area = static_cast<float>(image.area()) * draw(settings_.random_area);
      const float aspect = draw(settings_.aspect_ratio);
      double width = std::round(std::sqrt(area * aspect));
      double height = std::round(std::sqrt(area / aspect));
      if (rng_.chance(0.5)) std::swap(width, height);
      if (width >= 1 && height >= 1 && width <= image.width && height <= image.height) {
        cut({static_cast<int>(width), static_cast<int>(height)}, true);
        resize_to(settings_.size);
        return true;
      }
    }
    return false;
  }

  void crop_square() {
    const auto [width, height] = plan_.size();
    const auto [least, most] = settings_.crop_size;
    if (std::min(width, height) < most) {
      throw Error(ErrorKind::Schema,
                  cat("the image is ", width, "x", height, ", smaller than max_crop_size, ", most),
                  "set resize to at least max_crop_size");
    }
    const int side = rng_.between(least, most);
    cut({side, side}, settings_.rand_crop);
    resize_to(settings_.size);
  }

  void crop_plain() {
    const Size wanted = settings_.size;
    const Filter filter = filter_for(wanted);
    const auto grown = [](int side, int to, int from) {
      return static_cast<float>(to) / static_cast<float>(from) * static_cast<float>(side);
    };
    if (const Size now = plan_.size(); now.height < wanted.height) {
      resize(plan_, plan_.checked_size(grown(now.width, wanted.height, now.height), wanted.height),
             filter);
    }
    if (const Size now = plan_.size(); now.width < wanted.width) {
      resize(plan_, plan_.checked_size(wanted.width, grown(now.height, wanted.width, now.width)),
             filter);
    }
    cut(wanted, settings_.rand_crop);
  }

  const MXNetGeometry& settings_;
  Plan& plan_;
  Rng& rng_;
};

}  // namespace

Filter mxnet_filter(int inter_method, const Plan& plan, Size to, Rng& rng) {
  constexpr int kBySize = 9, kAtRandom = 10;
  if (inter_method == kAtRandom) return static_cast<Filter>(rng.between(0, 4));
  if (inter_method != kBySize) return static_cast<Filter>(inter_method);
  const Size from = plan.size();
  if (to.width > from.width && to.height > from.height) return Filter::Cubic;
  return to.width < from.width && to.height < from.height ? Filter::Area : Filter::Linear;
}

void resize_shorter(Plan& plan, int side, int inter_method, Rng& rng) {
  const auto [width, height] = plan.size();
  const double shorter = side;
  const Size size = height > width ? plan.checked_size(shorter, shorter * height / width)
                                   : plan.checked_size(shorter * width / height, shorter);
  resize(plan, size, mxnet_filter(inter_method, plan, size, rng));
}

std::shared_ptr<Step> mxnet_geometry(const MXNetGeometry& settings) {
  return make_step(Sizing::fixed(settings.size),
                   [=](Plan& plan, Rng& rng) { GeometryPlanner(settings, plan, rng).run(); });
}

}  // namespace safeio::steps
