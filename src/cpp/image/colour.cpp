#include "image/colour.h"

#include <cmath>

#include "errors/error.h"
#include "image/kernels/blend.h"

namespace safeio {
namespace {

using Kind = ColourChange::Kind;

static_assert(ColourChanges::kMost <= Blends::kMost);

/// The same pixels as longer rows, if there are no gaps between them, so that fewer vectors are
/// part empty. Rows stay short enough for float32 to sum them exactly.
View joined(View image) {
  if (image.stride != ptrdiff_t{image.width} * image.channels) return image;
  while (image.height % 2 == 0 && image.width < 4096) {
    image = {image.data, 2 * image.width, image.height / 2, image.channels, 2 * image.stride};
  }
  return image;
}

bool suits_integers(const ColourChange& change) {
  return std::abs(change.factor) < 16 && change.factor == coarse_factor(change.factor) &&
         std::ranges::all_of(change.offsets, [](int offset) { return std::abs(offset) < 256; });
}

class ColourOp final : public Op {
 public:
  static constexpr bool kCommutesWithMirror = true;

  explicit ColourOp(const ColourChanges& changes) : settings_(changes) {}

  [[nodiscard]] Rect needs(Rect window) const override {
    const bool whole = std::ranges::count(changes(), Kind::Contrast, &ColourChange::kind) > 0;
    return whole ? Rect::whole(input) : window;
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const bool fixed = in.channels == 3 && settings_.rounding == Rounding::Nearest &&
                       std::ranges::all_of(changes(), suits_integers);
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
      if (change.kind == Kind::Contrast) {
        const auto sum =
            static_cast<double>((fixed ? sum_fixed_greys : sum_greys)(joined(in), blends));
        blend.bias.fill(rest * static_cast<float>(sum / static_cast<double>(in.size().area())));
      }
      blends.list = {list.data(), blends.list.size() + 1};
    }
    const View rows = joined(in.size() == window.size() ? in : in.part(window));
    const View out = workspace.image(rows.size(), in.channels);
    (fixed ? apply_fixed_blends : apply_blends)(rows, blends, out);
    return {out.data, window.width, window.height, in.channels,
            ptrdiff_t{window.width} * in.channels};
  }

 private:
  [[nodiscard]] std::span<const ColourChange> changes() const {
    return {settings_.changes.data(), settings_.count};
  }

  ColourChanges settings_;
};

}  // namespace

void ColourChanges::add(const ColourChange& change) {
  const bool idle = change.kind == Kind::Offset ? change.offsets == std::array<int16_t, 3>{}
                                                : static_cast<float>(change.factor) == 1;
  if (idle) return;
  if (count == kMost) throw Error(ErrorKind::Internal, "too many colour changes in one operation");
  changes[count++] = change;
}

double coarse_factor(double factor) {
  return std::ldexp(std::rint(std::ldexp(factor, kFixedGainBits)), -kFixedGainBits);
}

void change_colours(Plan& plan, const ColourChanges& changes) {
  if (changes.count > 0) plan.paint_with<ColourOp>(changes);
}

}  // namespace safeio
