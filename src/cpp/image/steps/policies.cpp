#include "image/steps/policies.h"

#include <limits>

#include "errors/error.h"
#include "image/kernels/mean.h"
#include "image/steps/make_step.h"

namespace safeio::steps {
namespace {

struct Mixture {
  std::vector<Operation> operations;
  int width, depth;
  double alpha;
};

/// Its copies have too many choices to hold, so it draws them again whenever it needs them.
class MixOp final : public Op {
 public:
  MixOp(const Mixture& mixture, int channels, Rng rng)
      : mixture_(&mixture), channels_(channels), rng_(rng) {}

  [[nodiscard]] Rect needs(Rect window) const override {
    Rect held;
    each_copy([&](Chain& chain, double) { held = held.joined(chain.resolve(window)); });
    return held;
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    static thread_local Workspace inner;
    const Rect held = needs(window);
    const View out = workspace.image(window.size(), in.channels);
    const size_t count = out.row_bytes() * out.height;
    auto* sums = workspace.temporary[0].reserve<float>(count);
    std::fill_n(sums, count, 0.0F);
    each_copy([&](Chain& chain, double weight) {
      const View part = in.part(chain.resolve(window).within(held));
      add_weighted(chain.transform(part, inner), static_cast<float>(weight), sums);
    });
    write_mean(sums, out);
    return out;
  }

 private:
  /// Calls `use(chain, weight)` for the image as it is, and then for each copy.
  template <class Use>
  void each_copy(const Use& use) const {
    static thread_local Plan plan;
    plan.chains.resize(1);
    const auto& [operations, width, depth, alpha] = *mixture_;
    Rng rng = rng_;
    double rest = 1;
    for (int copy = 0; copy <= width; ++copy) {
      plan.chains[0].reset(Role::Image, input, channels_, kUInt8,
                           {.pixels = std::numeric_limits<uint64_t>::max()});
      // A Dirichlet draw, as a stick that is broken piece by piece.
      const double share =
          copy == width ? 1 : draw_beta(alpha, alpha * (copy == 0 ? 1 : width - copy), rng);
      const int count = copy == 0 ? 0 : depth > 0 ? depth : rng.between(1, 3);
      for (int i = 0; i < count; ++i) pick(operations, rng).apply(plan, rng);
      use(plan.chains[0], rest * share);
      rest *= 1 - share;
    }
  }

  const Mixture* mixture_;
  int channels_;
  Rng rng_;
};

}  // namespace

std::shared_ptr<Step> policy(const std::vector<std::vector<Operation>>& choices, int count,
                             const std::vector<double>& weights) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    std::vector<double> left = weights;
    for (int i = 0; i < count; ++i) {
      const size_t weighted = left.empty() ? 0 : draw_weighted(left, rng);
      if (!left.empty()) left[weighted] = 0;
      const auto& choice = left.empty() ? pick(choices, rng) : choices[weighted];
      for (const Operation& operation : choice) operation.apply(plan, rng);
    }
  });
}

std::shared_ptr<Step> augmix(const std::vector<Operation>& operations, int width, int depth,
                             double alpha) {
  return make_step(Sizing::of_input(), [mixture = Mixture{operations, width, depth, alpha}](
                                           Plan& plan, Rng& rng) {
    const auto is_mask = [](const Chain& chain) { return chain.role() == Role::Mask; };
    if (!plan.points.empty() || std::ranges::any_of(plan.chains, is_mask)) {
      throw Error(
          ErrorKind::Config,
          "AugMix blends several warps of an image, which masks, boxes and keypoints cannot follow",
          "use RandAugment or TrivialAugmentWide, which take them along");
    }
    const Rng own(rng.bits(), 0, 0);
    plan.paint(
        [&](Chain& chain) { chain.add<MixOp>(chain.size(), mixture, chain.channels(), own); });
  });
}

}  // namespace safeio::steps
