#include "engine/renderer.h"

#include <algorithm>
#include <numeric>

#include "engine/widening.h"

namespace safeio {
namespace {

/// Runs `work`, and names the field in its errors where there are several to choose from.
template <class Work>
auto about(const Input& input, bool named, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    if (named) error.at({.dataset = input.name});
    throw;
  }
}

size_t row_bytes(const Input& input) {
  return Field{.dtype = input.type.dtype, .shape = input.point_shape}.unit_bytes();
}

}  // namespace

Renderer::Renderer(const Recipe& recipe, const std::vector<Input>& inputs, const Limits& limits)
    : recipe_(recipe), limits_(limits), branches_(recipe.branches.size()) {
  for (const Input& input : inputs) {
    const bool pixels = has_pixels(input.role), per_box = input.role == Role::PerBox;
    if (pixels) {
      images_.emplace_back(input, recipe, limits);
    } else {
      (per_box ? per_box_ : points_).push_back(&input);
    }
    for (size_t i = 0; i < recipe.outputs.size(); ++i) {
      if (recipe.outputs[i].field != input.field) continue;
      BranchState& branch = branches_.at(recipe.outputs[i].branch);
      auto& rows = per_box ? branch.per_box_outputs : branch.point_outputs;
      (pixels ? branch.chain_outputs : rows).push_back(i);
    }
  }
  for (size_t i = 1; i < branches_.size(); ++i)
    branches_.at(recipe.branches[i].parent).is_trunk = true;
  for (BranchState& branch : branches_) {
    branch.plan.chains.resize(images_.size());
    branch.plan.points.resize(points_.size());
    branch.plan.evaluator = this;
    const size_t outputs =
        branch.chain_outputs.size() + branch.point_outputs.size() + branch.per_box_outputs.size();
    if (outputs != (branch.is_trunk ? 0 : inputs.size())) {
      throw Error(ErrorKind::Internal, "a recipe's outputs do not fit its branches");
    }
  }
}

void Renderer::plan(Sample& sample, int64_t position, Rng rng, Stopwatch& watch) {
  sample_ = &sample;
  position_ = position;
  watch_ = &watch;
  whole_.assign(images_.size(), std::nullopt);
  spares_used_ = 0;
  for (size_t number = 0; number < branches_.size(); ++number) {
    planning_ = number;
    BranchState& branch = branches_[number];
    Plan& plan = branch.plan;
    if (number == 0) {
      open(sample, plan);
      branch.rng = rng;
    } else {
      // Each view has a stream of its own, so that no view's draws depend on another's.
      const size_t parent = recipe_.branches[number].parent;
      BranchState& trunk = branches_[parent];
      branch.rng = Rng(trunk.rng.bits(), 0, 0);
      plan.points = trunk.plan.points;
      plan.box_rows = trunk.plan.box_rows;
      plan.box_format = trunk.plan.box_format;
      for (size_t i = 0; i < images_.size(); ++i)
        plan.chains[i].continue_from(trunk.plan.chains[i], parent);
    }
    for (size_t i = 0; i < branch.chain_outputs.size(); ++i) {
      plan.chains[i].values = recipe_.outputs[branch.chain_outputs[i]].format.values;
    }
    for (const auto& step : recipe_.branches[number].steps) step->plan(plan, branch.rng);
    if (branch.is_trunk) continue;
    for (Points& field : plan.points) field.move({}, plan.size());  // Clamps what no step has.
  }
  if (spares_used_ > 0) watch.lap(Phase::Transform);
}

void Renderer::open(const Sample& sample, Plan& plan) {
  for (size_t i = 0; i < images_.size(); ++i) {
    StoredImage& image = images_[i];
    const Input& input = image.input();
    about(input, images_.size() > 1, [&] {
      image.open(sample.values[input.field]);
      plan.chains[i].scale = image.align_with(images_[0]);
    });
    plan.chains[i].reset(input.role, image.size(), image.channels(), input.type.dtype, limits_);
  }
  for (size_t i = 0; i < points_.size(); ++i) {
    const Input& input = *points_[i];
    about(input, true,
          [&] { input.read_points(sample.values[input.field].bytes, plan.points[i]); });
    if (sample.frame) images_[0].align(plan.points[i], *sample.frame);
  }
  open_boxes(sample, plan);
}

void Renderer::open_boxes(const Sample& sample, Plan& plan) const {
  const Points* boxes = plan.boxes();
  plan.box_format = BoxFormat::Corners;
  plan.box_rows.resize(boxes != nullptr ? boxes->rows() : 0);
  std::iota(plan.box_rows.begin(), plan.box_rows.end(), 0);
  for (const Input* input : per_box_) {
    const size_t rows = sample.values[input->field].bytes.size() / row_bytes(*input);
    if (rows == plan.box_rows.size()) continue;
    throw Error(ErrorKind::Schema,
                cat(quote(input->name), " has ", rows, " rows, but the number of boxes is ",
                    plan.box_rows.size()),
                "a field with the role per_box needs one row for each box")
        .at({.dataset = input->name});
  }
}

void Renderer::render(const Place& place) {
  for (size_t i = 0; i < images_.size(); ++i) {
    about(images_[i].input(), images_.size() > 1, [&] { render_image(i, place); });
  }
  for (const BranchState& branch : branches_) render_rows(branch, place);
}

void Renderer::render_rows(const BranchState& branch, const Place& place) const {
  const Plan& plan = branch.plan;
  for (size_t i = 0; i < branch.point_outputs.size(); ++i) {
    uint8_t* into = place(branch.point_outputs[i], plan.points[i].numbers.size() * sizeof(float));
    plan.points[i].write(plan.box_format, reinterpret_cast<float*>(into));
  }
  for (size_t i = 0; i < branch.per_box_outputs.size(); ++i) {
    const size_t bytes = row_bytes(*per_box_[i]);
    const uint8_t* stored = sample_->values[per_box_[i]->field].bytes.data();
    uint8_t* into = place(branch.per_box_outputs[i], plan.box_rows.size() * bytes);
    for (const size_t row : plan.box_rows) into = std::copy_n(stored + row * bytes, bytes, into);
  }
}

bool Renderer::runs(const BranchState& branch, size_t image) const {
  return !branch.is_trunk || branch.plan.chains[image].computes();
}

/// Shrinks the source as far as all the chains that start from it allow.
int Renderer::reduce(size_t image) {
  if (!images_[image].can_reduce() || whole_[image]) return 1;
  const auto starts = [&](const BranchState& branch) {
    const Chain& chain = branch.plan.chains[image];
    return runs(branch, image) && !chain.trunk() && !chain.given();
  };
  int factor = 8;
  for (const BranchState& branch : branches_) {
    if (starts(branch)) factor = std::min(factor, branch.plan.chains[image].largest_reduction());
  }
  for (BranchState& branch : branches_) {
    if (factor == 1 || !starts(branch)) continue;
    branch.plan.chains[image].reduce(factor, images_[image].reduced_offset(factor));
  }
  return factor;
}

/// Works back from the outputs to the one rectangle of the source that all of them depend on.
Rect Renderer::resolve(size_t image) {
  for (BranchState& branch : branches_) {
    branch.window = branch.is_trunk ? Rect{} : Rect::whole(branch.plan.chains[image].size());
  }
  Rect source;
  for (size_t number = branches_.size(); number-- > 0;) {
    BranchState& branch = branches_[number];
    if (!runs(branch, image) || branch.window.width == 0) continue;
    Chain& chain = branch.plan.chains[image];
    branch.needs = chain.resolve(branch.window);
    if (chain.given()) continue;
    Rect& wanted = chain.trunk() ? branches_[*chain.trunk()].window : source;
    wanted = wanted.joined(branch.needs);
  }
  return source;
}

View Renderer::decode(size_t image, Rect rect, int reduction) {
  if (whole_[image]) return whole_[image]->part(rect);
  const View pixels = images_[image].pixels(position_, rect, reduction, sample_->notices);
  watch_->lap(Phase::Decode);
  return pixels;
}

View Renderer::evaluate(size_t image) {
  if (spares_used_ > 0) watch_->lap(Phase::Transform);
  BranchState& branch = branches_[planning_];
  return compute(branch, image, Rect::whole(branch.plan.chains[image].size()), workspace_);
}

Scratch& Renderer::spare() {
  if (spares_used_ == spares_.size()) spares_.emplace_back();
  return spares_[spares_used_++];
}

View Renderer::compute(BranchState& branch, size_t image, Rect window, Workspace& workspace) {
  Chain& chain = branch.plan.chains[image];
  // What the later views will need is not known yet, and one decode must serve them all.
  const bool alone = branches_.size() == 1 || planning_ == 0;
  const int reduction = branches_.size() == 1 ? reduce(image) : 1;
  const Rect needs = chain.resolve(window);
  if (chain.given()) return chain.transform(chain.given()->part(needs), workspace);
  if (chain.trunk()) {
    BranchState& trunk = branches_[*chain.trunk()];
    return chain.transform(compute(trunk, image, needs, trunk.workspace), workspace);
  }
  if (!alone) whole_[image] = decode(image, Rect::whole(images_[image].size()), 1);
  return chain.transform(decode(image, needs, reduction), workspace);
}

void Renderer::render_image(size_t image, const Place& place) {
  const int reduction = reduce(image);
  const Rect rect = resolve(image);
  const View source = rect.width > 0 ? decode(image, rect, reduction) : View();
  for (BranchState& branch : branches_) {
    if (!runs(branch, image) || branch.window.width == 0) continue;
    const Chain& chain = branch.plan.chains[image];
    const BranchState* trunk = chain.trunk() ? &branches_[*chain.trunk()] : nullptr;
    const View in = chain.given()      ? chain.given()->part(branch.needs)
                    : trunk != nullptr ? trunk->result.part(branch.needs.within(trunk->window))
                                       : source.part(branch.needs.within(rect));
    if (branch.is_trunk) {
      branch.result = chain.transform(in, branch.workspace);
      watch_->lap(Phase::Transform);
      continue;
    }
    const size_t output = branch.chain_outputs[image];
    const Output& wanted = recipe_.outputs[output];
    const OutputFormat planes;
    const OutputFormat& format =
        widens_late(recipe_, wanted, images_[image].input()) ? planes : wanted.format;
    const DType dtype =
        chain.role() == Role::Image || format.converts_mask ? format.dtype : in.dtype;
    const View prepared = chain.prepare(in, format, workspace_);
    watch_->lap(Phase::Transform);
    uint8_t* into = place(output, chain.size().area() * chain.channels() * dtype.size);
    chain.write(prepared, format, into, workspace_);
    watch_->lap(Phase::Write);
  }
}

}  // namespace safeio
