#include "image/colour.h"

#include "errors/error.h"
#include "image/kernels/blend.h"

namespace safeio {
namespace {

using Kind = ColourChange::Kind;

class ColourOp final : public Op {
 public:
  static constexpr bool kCommutesWithMirror = true;

  explicit ColourOp(const ColourChanges& changes) : settings_(changes) {}

  [[nodiscard]] Rect needs(Rect window) const override {
    const bool whole = std::ranges::count(changes(), Kind::Contrast, &ColourChange::kind) > 0;
    return whole ? Rect::whole(input) : window;
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    std::array<Blend, ColourChanges::kMost> list;
    Blends blends{
        .grey_weights = in.channels == 1 ? std::array{1.F, 0.F, 0.F} : settings_.grey_weights,
        .truncate = settings_.rounding == Rounding::Truncate};
    for (const ColourChange& change : changes()) {
      if (change.kind == Kind::Saturation && in.channels == 1) continue;
      Blend& blend = list[blends.list.size()];
      const auto rest = static_cast<float>(1 - change.factor);
      if (change.kind == Kind::Offset) {
        std::ranges::copy(change.offsets, blend.bias.begin());
      } else {
        blend.gain = static_cast<float>(change.factor);
      }
      if (change.kind == Kind::Saturation) blend.grey_gain = rest;
      if (change.kind == Kind::Contrast) blend.bias.fill(rest * mean_grey(in, blends));
      blends.list = {list.data(), blends.list.size() + 1};
    }
    const View out = workspace.image(window.size(), in.channels);
    apply_blends(in.size() == window.size() ? in : in.part(window), blends, out);
    return out;
  }

 private:
  [[nodiscard]] std::span<const ColourChange> changes() const {
    return {settings_.changes.data(), settings_.count};
  }

  ColourChanges settings_;
};

}  // namespace

void ColourChanges::add(const ColourChange& change) {
  const bool idle =
      change.kind == Kind::Offset ? change.offsets == std::array<int16_t, 3>{} : change.factor == 1;
  if (idle) return;
  if (count == kMost) throw Error(ErrorKind::Internal, "too many colour changes in one operation");
  changes[count++] = change;
}

void change_colours(Plan& plan, const ColourChanges& changes) {
  if (changes.count > 0) plan.add<ColourOp>(plan.size(), changes);
}

}  // namespace safeio
