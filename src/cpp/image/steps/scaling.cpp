#include "image/steps/scaling.h"

#include <algorithm>

#include "image/as_mat.h"
#include "image/orientation.h"
#include "image/steps/geometry.h"
#include "image/steps/make_step.h"
#include "image/steps/structure.h"

namespace safeio::steps {
namespace {

void scale_by(Plan& plan, double factor, Resizing how) {
  const auto [width, height] = plan.size();
  resize(plan, plan.checked_size(width * factor, height * factor), how);
}

class TransposeOp final : public Op {
 public:
  static constexpr bool kAnyPixels = true;

  [[nodiscard]] Rect needs(Rect window) const override {
    return {window.y, window.x, window.height, window.width};
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(window.size(), in);
    transpose(in, out);
    return out;
  }
};

class ReorderOp final : public Op {
 public:
  static constexpr bool kCommutesWithMirror = true;

  explicit ReorderOp(std::array<int, 3> order) : order_(order) {}

  [[nodiscard]] Rect needs(Rect window) const override { return window; }

  View run(const View& in, Rect /*window*/, Workspace& workspace) const override {
    const View out = workspace.image(in.size(), in);
    const std::array pairs{order_[0], 0, order_[1], 1, order_[2], 2, 3, 3};
    CHECK_CV_NO_ASSERT(cv::mixChannels(as_mat(in), as_mat(out), pairs.data(), in.channels));
    return out;
  }

 private:
  std::array<int, 3> order_;
};

}  // namespace

std::shared_ptr<Step> scale_jitter(Size target, Interval scale, Resizing how) {
  return make_step(Sizing::random(), [=](Plan& plan, Rng& rng) {
    const auto [width, height] = plan.size();
    const double fit = std::min(1.0 * target.width / width, 1.0 * target.height / height);
    scale_by(plan, fit * draw(scale, rng), how);
  });
}

std::shared_ptr<Step> random_shortest_size(std::vector<int> shorter, std::optional<int> longest,
                                           Resizing how) {
  const Sizing sizing = shorter.size() > 1 ? Sizing::random() : Sizing::of_input();
  return make_step(sizing, [=, shorter = std::move(shorter)](Plan& plan, Rng& rng) {
    const auto [width, height] = plan.size();
    const double side = shorter[rng.between(0, static_cast<int>(shorter.size()) - 1)];
    const double factor = side / std::min(width, height);
    scale_by(plan, longest ? std::min(factor, 1.0 * *longest / std::max(width, height)) : factor,
             how);
  });
}

std::shared_ptr<Step> random_resize(int least, int end, Resizing how) {
  return make_step(Sizing::random(), [=](Plan& plan, Rng& rng) {
    resize_shorter(rng.between(least, end - 1), std::nullopt, how)->plan(plan, rng);
  });
}

std::shared_ptr<Step> random_zoom_out(double probability, Interval sides, Fill fill) {
  return make_step(Sizing::random(), [=](Plan& plan, Rng& rng) {
    if (!rng.chance(probability)) return;
    const Size size = plan.size();
    const double factor = draw(sides, rng);
    const Size canvas = plan.checked_size(size.width * factor, size.height * factor);
    const int across = canvas.width - size.width, down = canvas.height - size.height;
    const auto left = static_cast<int>(across * rng.uniform());
    const auto top = static_cast<int>(down * rng.uniform());
    pad(plan, {left, top, across - left, down - top, PadMode::Constant, fill});
  });
}

std::shared_ptr<Step> pad_up_to(Size size, Fill fill) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng&) {
    pad(plan, {0, 0, std::max(size.width - plan.size().width, 0),
               std::max(size.height - plan.size().height, 0), PadMode::Constant, fill});
  });
}

std::shared_ptr<Step> random_transpose(double probability) {
  const auto swap_axes = make_step(Sizing::of_input(), [](Plan& plan, Rng&) {
    plan.move_scaled(PointMap::transpose(), [](Chain& chain) {
      chain.add<TransposeOp>({chain.size().height, chain.size().width});
    });
  });
  return one_of_lists({{swap_axes}, {}}, {probability, 1 - probability});
}

std::shared_ptr<Step> shuffle_channels() {
  return make_step(Sizing::of_input(), [](Plan& plan, Rng& rng) {
    std::array order{0, 1, 2};
    rng.shuffle(order);
    plan.paint([&](Chain& chain) {
      if (chain.channels() > 1 && !std::ranges::is_sorted(order))
        chain.add<ReorderOp>(chain.size(), order);
    });
  });
}

}  // namespace safeio::steps
