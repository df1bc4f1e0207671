#include "image/projection.h"

#include <limits>

#include "errors/error.h"
#include "image/gather.h"

namespace safeio {
namespace {

PointMap as_point_map(const Homography& m) {
  return {.matrix = {m[0], m[1], m[2], m[3], m[4], m[5]}, .perspective = {m[6], m[7]}};
}

class ProjectOp : public Op {
 public:
  ProjectOp(const Homography& back, Convention convention, const Pixel& fill)
      : back_(back), convention_(convention), fill_(fill) {}

  [[nodiscard]] Rect needs(Rect window) const override {
    const PointMap map = as_point_map(back_);
    Rect held;
    for (const double x : {window.x, window.right()}) {
      for (const double y : {window.y, window.bottom()}) {
        // Past the horizon, the corners no longer bound the rest.
        if (back_[6] * x + back_[7] * y + 1 < 0.01) return Rect::whole(input);
        const auto [across, down] = map(x, y);
        const auto [left, width] = around(across, input.width);
        const auto [top, height] = around(down, input.height);
        held = held.joined({left, top, width, height});
      }
    }
    return held;
  }

 protected:
  ~ProjectOp() = default;

  /// Calls `write(xs, ys, row)` for each row of the result.
  template <class Write>
  View each_row(const View& in, Rect window, Workspace& workspace, const Write& write) const {
    const View out = workspace.image(window.size(), in);
    auto* xs = workspace.temporary[0].reserve<float>(window.width);
    auto* ys = workspace.temporary[1].reserve<float>(window.width);
    for (int y = 0; y < window.height; ++y) {
      find_places(back_, convention_, input, window, y, xs, ys);
      write(xs, ys, out.row(y));
    }
    return out;
  }

  Homography back_;
  Convention convention_;
  Pixel fill_;

 private:
  /// The start and length of what is read at `place`: the cubic's reach, and float32's error.
  static std::pair<int, int> around(double place, int length) {
    const double margin = 2 + length * 1e-5;
    const auto inside = [length](double at) {
      return static_cast<int>(std::fmin(std::fmax(at, 0), length - 1));
    };
    return {inside(place - margin), inside(place + margin) - inside(place - margin) + 1};
  }
};

class PickOp final : public ProjectOp {
 public:
  static constexpr bool kAnyPixels = true;

  using ProjectOp::ProjectOp;

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const Rect held = needs(window);
    const ptrdiff_t bytes = in.pixel_bytes();
    const uint8_t* fill = whole_pixel(fill_, in, workspace.temporary[2]);
    // Adding 1.5 * 2^52 rounds ties to even, as torchvision does. Pillow's go up.
    const double nudge = convention_ == Convention::Pillow ? 0x1p-26 : 0;
    const auto nearest = [nudge](float place) {
      return static_cast<uint32_t>(std::bit_cast<uint64_t>(place + nudge + 0x1.8p52));
    };
    return each_row(in, window, workspace, [&](const float* xs, const float* ys, uint8_t* to) {
      gather_pixels(bytes, window.width, to, [=](int i) {
        const uint32_t x = nearest(xs[i]) - held.x, y = nearest(ys[i]) - held.y;
        const bool inside = x < uint32_t(held.width) && y < uint32_t(held.height);
        return inside ? in.data + y * in.stride + x * bytes : fill;
      });
    });
  }
};

class BlendOp final : public ProjectOp {
 public:
  BlendOp(const Homography& back, Convention convention, const Pixel& fill, bool cubic)
      : ProjectOp(back, convention, fill), cubic_(cubic) {}

  View run(const View& in, Rect window, Workspace& workspace) const override {
    if (in.stride * in.height > std::numeric_limits<int32_t>::max()) {
      throw Error(ErrorKind::Limit,
                  cat("an image of ", input.width, "x", input.height,
                      " is past the 2 GiB that can be warped"),
                  "resize or crop it first");
    }
    const Sampling from{in,          needs(window), input,
                        convention_, cubic_,        {fill_[0], fill_[1], fill_[2], fill_[3]}};
    return each_row(in, window, workspace, [&](const float* xs, const float* ys, uint8_t* to) {
      sample_places(from, xs, ys, window.width, to);
    });
  }

 private:
  bool cubic_;
};

/// The same warp for an image that is `scale` times as large.
Homography scaled(const Homography& m, int scale) {
  return {m[0], m[1], m[2] * scale, m[3], m[4], m[5] * scale, m[6] / scale, m[7] / scale, 1};
}

}  // namespace

Homography inverse(const Homography& map) {
  const auto at = [&](size_t row, size_t column) { return map[row % 3 * 3 + column % 3]; };
  Homography result;
  for (size_t i = 0; i < 9; ++i) {
    const size_t row = i % 3, column = i / 3;
    result[i] = at(row + 1, column + 1) * at(row + 2, column + 2) -
                at(row + 1, column + 2) * at(row + 2, column + 1);
  }
  const double determinant = map[0] * result[0] + map[1] * result[3] + map[2] * result[6];
  const double last = determinant == 0 ? 0 : result[8];
  for (double& entry : result) entry /= last;
  return result;
}

void project(Plan& plan, const Homography& back, const Brush& brush) {
  const bool cubic = brush.filter == Filter::Cubic;
  const Convention convention = cubic ? Convention::Pillow : brush.convention;
  plan.move_scaled(as_point_map(inverse(back)), [&](Chain& chain) {
    const Homography own = scaled(back, chain.scale);
    const bool shifts =
        own == Homography{1, 0, std::round(own[2]), 0, 1, std::round(own[5]), 0, 0, 1};
    if (shifts || brush.filter == Filter::Nearest || chain.role() == Role::Mask) {
      chain.add<PickOp>(chain.size(), own, convention, chain.pixel(brush.fill));
    } else {
      chain.add<BlendOp>(chain.size(), own, convention, chain.pixel(brush.fill), cubic);
    }
  });
}

}  // namespace safeio
