#include "image/pad.h"

#include "image/gather.h"

namespace safeio {
namespace {

/// The source pixel that stands at `place`, which may lie outside [0, length).
int fold(int place, int length, PadMode mode) {
  if (mode == PadMode::Edge || length == 1) return std::clamp(place, 0, length - 1);
  const int repeated = mode == PadMode::Symmetric ? 1 : 0;
  const int period = 2 * (length - 1 + repeated);
  const int phase = (place % period + period) % period;
  return phase < length ? phase : period - repeated - phase;
}

class PadOp final : public Op {
 public:
  static constexpr bool kAnyPixels = true;

  PadOp(const Padding& padding, Pixel fill) : padding_(padding), fill_(fill) {}

  [[nodiscard]] Rect needs(Rect window) const override {
    if (padding_.mode != PadMode::Constant) return Rect::whole(input);
    // At least one pixel, so that a damaged image is noticed even if the window is all border.
    const int x = std::clamp(window.x - padding_.left, 0, input.width - 1);
    const int y = std::clamp(window.y - padding_.top, 0, input.height - 1);
    return {x, y, std::clamp(window.right() - padding_.left, x + 1, input.width) - x,
            std::clamp(window.bottom() - padding_.top, y + 1, input.height) - y};
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(window.size(), in);
    const Rect held = needs(window);
    const ptrdiff_t bytes = in.pixel_bytes();
    // `in` starts at (left, top) of `out`, and fills the columns from `begin` to `end`.
    const int left = held.x + padding_.left - window.x, top = held.y + padding_.top - window.y;
    const int begin = std::clamp(left, 0, out.width),
              end = std::clamp(left + in.width, 0, out.width);
    const bool constant = padding_.mode == PadMode::Constant;
    uint8_t* border = workspace.temporary[0].reserve(out.row_bytes());
    const uint8_t* fill = whole_pixel(fill_, in, workspace.temporary[1]);
    gather_pixels(bytes, out.width, border, [fill](int) { return fill; });

    for (int y = 0; y < out.height; ++y) {
      uint8_t* to = out.row(y);
      if (constant) std::memcpy(to, border, out.row_bytes());
      if (constant && (y < top || y >= top + in.height)) continue;
      const uint8_t* from = in.row(constant ? y - top : fold(y - top, in.height, padding_.mode));
      if (begin < end) {
        std::memcpy(to + begin * bytes, from + (begin - left) * bytes, (end - begin) * bytes);
      }
      if (constant) continue;
      for (const auto& [first, last] : {std::pair{0, begin}, std::pair{end, out.width}}) {
        for (int x = first; x < last; ++x) {
          std::copy_n(from + fold(x - left, in.width, padding_.mode) * bytes, bytes,
                      to + x * bytes);
        }
      }
    }
    return out;
  }

 private:
  Padding padding_;
  Pixel fill_;
};

}  // namespace

void pad(Chain& chain, const Padding& padding) {
  const Size size = chain.size();
  const Size padded = chain.checked_size(0.0 + padding.left + size.width + padding.right,
                                         0.0 + padding.top + size.height + padding.bottom);
  if (padded != size) chain.add<PadOp>(padded, padding, chain.pixel(padding.fill));
}

void pad(Plan& plan, const Padding& padding) {
  plan.move_scaled(PointMap::shift(padding.left, padding.top), [&](Chain& chain) {
    const Size before = chain.scaled(Size{padding.left, padding.top});
    const Size after = chain.scaled(Size{padding.right, padding.bottom});
    pad(chain,
        {before.width, before.height, after.width, after.height, padding.mode, padding.fill});
  });
}

}  // namespace safeio
