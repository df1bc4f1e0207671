#pragma once

#include <deque>
#include <functional>

#include "engine/stats.h"
#include "engine/stored_image.h"

namespace safeio {

/// One thread's way from a sample's stored fields to its outputs: one plan for each branch of the
/// recipe, and one decode for each field.
class Renderer final : private Evaluator {
 public:
  /// `inputs` are the fields of the recipe's outputs, the first image first.
  Renderer(const Recipe& recipe, const std::vector<Input>& inputs, const Limits& limits);

  /// Reads the headers and makes the random choices. The sample and the watch serve `render` too.
  void plan(Sample& sample, int64_t position, Rng rng, Stopwatch& watch);

  /// The size of a branch's images, once planned.
  [[nodiscard]] Size size(size_t branch) const { return branches_[branch].plan.size(); }
  [[nodiscard]] int scale(size_t image) const { return branches_[0].plan.chains[image].scale; }
  [[nodiscard]] const std::deque<StoredImage>& images() const { return images_; }

  /// Gives the memory for an output, by its number, that takes so many bytes.
  using Place = std::function<uint8_t*(size_t output, size_t bytes)>;

  void render(const Place& place);

 private:
  struct BranchState {
    Plan plan;
    Rng rng{0, 0, 0};
    bool is_trunk = false;  ///< Whether other branches follow it.
    /// The output that each of the plan's chains, fields of points, and per-box fields ends in.
    std::vector<size_t> chain_outputs, point_outputs, per_box_outputs;

    // These are of the field being rendered.
    Rect window;  ///< What is needed of its result.
    Rect needs;   ///< What that depends on.
    View result;
    Workspace workspace;  ///< For a trunk, whose result must outlast the branches that follow.
  };

  void open(const Sample& sample, Plan& plan);
  void open_boxes(const Sample& sample, Plan& plan) const;
  void render_rows(const BranchState& branch, const Place& place) const;
  [[nodiscard]] bool runs(const BranchState& branch, size_t image) const;
  int reduce(size_t image);
  Rect resolve(size_t image);
  void render_image(size_t image, const Place& place);
  View decode(size_t image, Rect rect, int reduction);

  View evaluate(size_t image) override;
  Scratch& spare() override;
  View compute(BranchState& branch, size_t image, Rect window, Workspace& workspace);

  const Recipe& recipe_;
  const Limits& limits_;
  std::deque<StoredImage> images_;
  std::vector<const Input*> points_, per_box_;
  std::vector<BranchState> branches_;
  Workspace workspace_;

  // These are of the sample in hand.
  Sample* sample_ = nullptr;
  int64_t position_ = 0;
  Stopwatch* watch_ = nullptr;
  size_t planning_ = 0;                     ///< The branch.
  std::vector<std::optional<View>> whole_;  ///< Each image that had to be decoded whole.
  std::deque<Scratch> spares_;
  size_t spares_used_ = 0;
};

}  // namespace safeio
