#include "image/plan.h"

#include <algorithm>
#include "errors/error.h"

namespace safeio {

Points* Plan::boxes() {
  const auto found = std::ranges::find(points, Role::Boxes, &Points::role);
  return found == points.end() ? nullptr : &*found;
}

void Plan::keep_boxes(const std::vector<bool>& keep) {
  boxes()->keep_rows(keep);
  for (Points& field : points) {
    if (field.role == Role::Keypoints && field.rows() == keep.size()) field.keep_rows(keep);
  }
  size_t kept = 0;
  for (size_t i = 0; i < keep.size(); ++i) {
    if (keep[i]) box_rows[kept++] = box_rows[i];
  }
  box_rows.resize(kept);
}

void Plan::require_one_scale() const {
  if (std::ranges::count(chains, 1, &Chain::scale) == std::ssize(chains)) return;
  throw Error(ErrorKind::Config, "a transform cannot act on images of two sizes together",
              "with such pairs, use crops, resizing, padding, flips, rotations and colours");
}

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
