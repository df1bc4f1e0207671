#include "image/steps/affine.h"

#include "image/steps/make_step.h"
#include "image/warp.h"

namespace safeio::steps {
namespace {

/// From the output to the input, with the origin in the middle of each.
using Matrix = std::array<double, 6>;

struct Motion {
  double angle = 0, shift_x = 0, shift_y = 0, scale = 1, shear_x = 0, shear_y = 0;
};

Matrix undo(const Motion& motion, Size size, const Canvas& canvas) {
  constexpr double kDegree = std::numbers::pi / 180;
  const double angle = motion.angle * kDegree, shear_y = motion.shear_y * kDegree;
  const double slant = std::tan(motion.shear_x * kDegree);
  // The motion is [[a, b], [c, d]] times its scale. That matrix has the determinant 1.
  const double a = std::cos(angle - shear_y) / std::cos(shear_y), b = -a * slant - std::sin(angle);
  const double c = std::sin(angle - shear_y) / std::cos(shear_y), d = std::cos(angle) - c * slant;
  const double x = canvas.centre ? (*canvas.centre)[0] - size.width / 2.0 : 0;
  const double y = canvas.centre ? (*canvas.centre)[1] - size.height / 2.0 : 0;
  Matrix m{d / motion.scale, -b / motion.scale, x, -c / motion.scale, a / motion.scale, y};
  m[2] -= m[0] * (x + motion.shift_x) + m[1] * (y + motion.shift_y);
  m[5] -= m[3] * (x + motion.shift_x) + m[4] * (y + motion.shift_y);
  return m;
}

/// The whole pixels that the corners span along one row of the matrix.
double span(const double* row, Size size, int length) {
  constexpr double kTolerance = 1e-4;
  const double reach = (std::abs(row[0]) * size.width + std::abs(row[1]) * size.height) / 2;
  const auto edge = [&](double offset) {
    return std::trunc((row[2] + offset + length / 2.0) / kTolerance) * kTolerance;
  };
  return std::ceil(edge(reach) - kTolerance / 2) - std::floor(edge(-reach) + kTolerance / 2);
}

void move(Plan& plan, Matrix m, Size to, const Canvas& canvas) {
  const Size from = plan.size();
  if (to == from && m == Matrix{1, 0, 0, 0, 1, 0}) return;
  const double x = (to.width - 1) / 2.0, y = (to.height - 1) / 2.0;
  m[2] += (from.width - 1) / 2.0 - m[0] * x - m[1] * y;
  m[5] += (from.height - 1) / 2.0 - m[3] * x - m[4] * y;
  warp(plan, to, {.matrix = m, .inverse = true, .filter = canvas.filter, .fill = canvas.fill});
}

}  // namespace

std::shared_ptr<Step> random_rotation(Interval degrees, bool expand, const Canvas& canvas) {
  const bool varies = expand && degrees[0] != degrees[1];
  return make_step(varies ? Sizing::random() : Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    const double angle = draw(degrees, rng);
    const Size from = plan.size();
    const Matrix m = undo({.angle = -angle}, from, canvas);
    Size to = from;
    if (expand && !canvas.centre && std::abs(std::fmod(angle, 180)) == 90) {
      to = {from.height, from.width};
    } else if (expand) {
      to = plan.checked_size(span(&m[0], from, from.width), span(&m[3], from, from.height));
    }
    move(plan, m, to, canvas);
  });
}

std::shared_ptr<Step> random_affine(Interval degrees, std::array<double, 2> translate,
                                    Interval scale, Interval shear_x, Interval shear_y,
                                    const Canvas& canvas) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    const Size size = plan.size();
    const auto shift = [&](double most) { return std::nearbyint(rng.uniform(-most, most)); };
    const Motion motion{draw(degrees, rng),
                        shift(translate[0] * size.width),
                        shift(translate[1] * size.height),
                        draw(scale, rng),
                        draw(shear_x, rng),
                        draw(shear_y, rng)};
    move(plan, undo(motion, size, canvas), size, canvas);
  });
}

}  // namespace safeio::steps
