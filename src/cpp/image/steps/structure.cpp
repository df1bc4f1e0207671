#include "image/steps/structure.h"

#include <algorithm>
#include <numeric>

#include "errors/error.h"
#include "image/steps/make_step.h"
#include "image/steps/sampling.h"

namespace safeio::steps {
namespace {

class Lists : public Step {
 public:
  explicit Lists(std::vector<Steps> lists) : lists_(std::move(lists)) {}

  [[nodiscard]] bool touches_values() const override {
    return std::ranges::any_of(lists_, [](const Steps& list) {
      return std::ranges::any_of(list, [](const auto& step) { return step->touches_values(); });
    });
  }

  [[nodiscard]] KnownSize size_after(const KnownSize& before, const Limits& limits) const override {
    KnownSize after = common_size(before, limits);
    // Two ways that each depend on an unknown input differ if they differ for some input.
    if (!after.size) after.random = after.random || common_size({Size{1499, 1201}}, limits).random;
    return after;
  }

 protected:
  /// Ways through the lists, by their numbers, that give one size only if all ways do.
  [[nodiscard]] virtual std::vector<std::vector<size_t>> ways() const = 0;

  void run(size_t list, Plan& plan, Rng& rng) const {
    for (const auto& step : lists_[list]) step->plan(plan, rng);
  }

  std::vector<Steps> lists_;

 private:
  [[nodiscard]] KnownSize common_size(const KnownSize& before, const Limits& limits) const {
    std::optional<KnownSize> common;
    for (const std::vector<size_t>& way : ways()) {
      KnownSize size = before;
      for (const size_t list : way) {
        for (const auto& step : lists_[list]) size = step->size_after(size, limits);
      }
      // A step that hides its result's size, as a function does, is taken at the samples' word.
      const bool hidden = common && before.size && (!size.size || !common->size);
      if (common && size != *common) size = {.random = !hidden || size.random || common->random};
      common = size;
    }
    return common.value_or(before);
  }
};

class OneOf final : public Lists {
 public:
  OneOf(std::vector<Steps> lists, std::vector<double> weights)
      : Lists(std::move(lists)), weights_(std::move(weights)) {}

  void plan(Plan& plan, Rng& rng) const override { run(draw_weighted(weights_, rng), plan, rng); }

 private:
  [[nodiscard]] std::vector<std::vector<size_t>> ways() const override {
    std::vector<std::vector<size_t>> all;
    for (size_t i = 0; i < lists_.size(); ++i) {
      if (weights_[i] > 0) all.push_back({i});
    }
    return all;
  }

  std::vector<double> weights_;
};

class Shuffled final : public Lists {
 public:
  using Lists::Lists;

  void plan(Plan& plan, Rng& rng) const override {
    std::vector<size_t> order = in_order();
    rng.shuffle(order);
    for (const size_t list : order) run(list, plan, rng);
  }

 private:
  [[nodiscard]] std::vector<size_t> in_order() const {
    std::vector<size_t> order(lists_.size());
    std::iota(order.begin(), order.end(), 0);
    return order;
  }

  /// Each list comes last in one of them, and each two come in both orders.
  [[nodiscard]] std::vector<std::vector<size_t>> ways() const override {
    std::vector<std::vector<size_t>> all(lists_.size(), in_order());
    for (size_t i = 0; i < all.size(); ++i)
      std::rotate(all[i].begin(), all[i].begin() + ptrdiff_t(i), all[i].end());
    return all;
  }
};

class ThroughFunction final : public Step {
 public:
  explicit ThroughFunction(PixelFunction function) : function_(std::move(function)) {}

  void plan(Plan& plan, Rng& rng) const override {
    const uint64_t seed = rng.bits();
    const Size before = plan.size();
    for (size_t i = 0; i < plan.chains.size(); ++i) {
      Chain& chain = plan.chains[i];
      if (chain.role() != Role::Image) continue;
      chain.apply_mirror();
      const View made = function_(plan.evaluator->evaluate(i), seed, plan.evaluator->spare());
      chain.require_affordable(made.size());
      chain.restart_from(made);
    }
    const Size after = plan.size();
    const auto fits = [&](const Chain& chain) { return chain.size() == chain.scaled(after); };
    if (std::ranges::all_of(plan.chains, fits) && (after == before || plan.points.empty())) return;
    throw Error(ErrorKind::Schema,
                cat("Lambda turned an image of ", before.width, "x", before.height, " into one of ",
                    after.width, "x", after.height, ", which the other fields cannot follow"),
                "change the size with Resize or a crop, which move masks, boxes and keypoints too");
  }

  [[nodiscard]] KnownSize size_after(const KnownSize& before, const Limits&) const override {
    return {.random = before.random};
  }

 private:
  PixelFunction function_;
};

}  // namespace

std::shared_ptr<Step> one_of_lists(std::vector<Steps> lists, std::vector<double> weights) {
  return std::make_shared<OneOf>(std::move(lists), std::move(weights));
}

std::shared_ptr<Step> shuffled_lists(std::vector<Steps> lists) {
  return std::make_shared<Shuffled>(std::move(lists));
}

std::shared_ptr<Step> corner_crop(Size size, bool right, bool bottom) {
  return make_step(Sizing::fixed(size), [=](Plan& plan, Rng&) {
    const int across = std::max(plan.size().width - size.width, 0);
    const int down = std::max(plan.size().height - size.height, 0);
    plan.crop({right ? across : 0, bottom ? down : 0, size.width, size.height});
  });
}

std::shared_ptr<Step> to_channels(int channels) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng&) {
    plan.paint([=](Chain& chain) { chain.set_channels(channels); });
  });
}

std::shared_ptr<Step> through_function(PixelFunction function) {
  return std::make_shared<ThroughFunction>(std::move(function));
}

}  // namespace safeio::steps
