#pragma once

#include "image/plan.h"

namespace safeio::steps {

/// A step that calls `planner(plan, rng)`.
template <class Planner>
std::shared_ptr<Step> make_step(Sizing sizing, Planner planner, bool touches_values = false) {
  struct Made final : Step {
    Made(Sizing size, Planner given, bool touches)
        : declared(size), planner(std::move(given)), touches(touches) {}
    void plan(Plan& plan, Rng& rng) const override { planner(plan, rng); }
    [[nodiscard]] Sizing sizing() const override { return declared; }
    [[nodiscard]] bool touches_values() const override { return touches; }

    Sizing declared;
    Planner planner;
    bool touches;
  };
  return std::make_shared<Made>(sizing, std::move(planner), touches_values);
}

}  // namespace safeio::steps
