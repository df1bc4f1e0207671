#include "image/steps/perspective.h"

#include "image/steps/make_step.h"

namespace safeio::steps {
namespace {

struct Corner {
  double x, y;
};

/// Takes the corners of a rectangle to these four, clockwise from the top left.
Homography onto(double width, double height, Corner a, Corner b, Corner c, Corner d) {
  const Corner skew{a.x - b.x + c.x - d.x, a.y - b.y + c.y - d.y};
  const Corner right{b.x - c.x, b.y - c.y}, bottom{d.x - c.x, d.y - c.y};
  const auto cross = [](Corner u, Corner v) { return u.x * v.y - u.y * v.x; };
  const double g = cross(skew, bottom) / cross(right, bottom),
               h = cross(right, skew) / cross(right, bottom);
  return {(b.x - a.x + g * b.x) / width,
          (d.x - a.x + h * d.x) / height,
          a.x,
          (b.y - a.y + g * b.y) / width,
          (d.y - a.y + h * d.y) / height,
          a.y,
          g / width,
          h / height,
          1};
}

}  // namespace

std::shared_ptr<Step> random_perspective(double distortion, double probability,
                                         const Brush& brush) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    if (!rng.chance(probability)) return;
    const Size size = plan.size();
    const auto inset = [&](int length, bool far) -> double {
      const int half = length / 2, step = rng.between(0, static_cast<int>(distortion * half));
      return far ? length - 1 - step : step;
    };
    const auto corner = [&](bool right, bool bottom) {
      return Corner{inset(size.width, right), inset(size.height, bottom)};
    };
    const Corner a = corner(false, false), b = corner(true, false);
    const Corner c = corner(true, true), d = corner(false, true);
    const Homography back = inverse(onto(size.width - 1, size.height - 1, a, b, c, d));
    // Three corners in one line, which a tiny image may draw, make no warp.
    const auto sane = [](double entry) { return std::abs(entry) < 1e9; };
    if (std::ranges::all_of(back, sane) && std::ranges::all_of(inverse(back), sane)) {
      project(plan, back, brush);
    }
  });
}

}  // namespace safeio::steps
