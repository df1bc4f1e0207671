#pragma once

#include "image/plan.h"

namespace safeio::steps {

/// A step that calls `planner(plan, rng)`.
template <class Planner>
std::shared_ptr<Step> make_step(Planner planner, bool touches_values = false) {
  struct Made final : Step {
    Made(Planner given, bool touches) : planner(std::move(given)), touches(touches) {}
    void plan(Plan& plan, Rng& rng) const override { planner(plan, rng); }
    [[nodiscard]] bool touches_values() const override { return touches; }

    Planner planner;
    bool touches;
  };
  return std::make_shared<Made>(std::move(planner), touches_values);
}

}  // namespace safeio::steps
