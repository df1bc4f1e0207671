#include "image/plan.h"

#include "errors/error.h"

namespace safeio {

KnownSize Step::size_after(const KnownSize& before, const Limits& limits) const {
  const Sizing declared = sizing();
  if (declared.kind == Sizing::Fixed) return {declared.size};
  if (declared.kind == Sizing::Random) return {.random = true};
  if (!before.size) return before;
  Plan trial;
  trial.chains.emplace_back().reset(Role::Image, *before.size, 3, kUInt8, limits);
  try {
    Rng any(0, 0, 0);
    plan(trial, any);
    return {trial.size()};
  } catch (const Error& error) {
    if (!error.skippable()) throw;
    return {};  // The samples will say what is wrong, and where.
  }
}

}  // namespace safeio
