#include "image/steps/erasing.h"

#include <optional>

#include "base/normal.h"
#include "image/steps/make_step.h"

namespace safeio::steps {
namespace {

std::optional<Rect> draw_rect(Interval scale, Interval ratio, Size image, Rng& rng) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const auto [height, width] = draw_sides(image, scale, ratio, rng);
    if (height >= image.height || width >= image.width) continue;
    if (height == 0 || width == 0) break;
    return place_at_random({static_cast<int>(width), static_cast<int>(height)}, image, rng);
  }
  return std::nullopt;
}

/// Calls `erase(rect)` for each rectangle that is drawn.
template <class Erase>
void draw_patch(const Patch& patch, Size image, Rng& rng, const Erase& erase) {
  if (!rng.chance(patch.probability)) return;
  const auto [least, most] = patch.count;
  const int count = least == most ? least : rng.between(least, most);
  for (int i = 0; i < count; ++i) {
    const Interval scale{patch.scale[0] / count, patch.scale[1] / count};
    if (const std::optional<Rect> rect = draw_rect(scale, patch.ratio, image, rng)) erase(*rect);
  }
}

class EraseOp final : public Op {
 public:
  EraseOp(Rect rect, std::array<uint8_t, 4> fill) : rect_(rect), fill_(fill) {}

  [[nodiscard]] Rect needs(Rect window) const override { return window; }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(in.size(), in.channels);
    const ptrdiff_t begin = std::clamp(rect_.x - window.x, 0, in.width) * ptrdiff_t{in.channels};
    const ptrdiff_t end =
        std::clamp(rect_.right() - window.x, 0, in.width) * ptrdiff_t{in.channels};
    uint8_t* erased = workspace.temporary[0].reserve(end - begin);
    for (ptrdiff_t i = 0; i < end - begin; i += in.channels)
      std::memcpy(erased + i, fill_.data(), 4);
    for (int y = 0; y < in.height; ++y) {
      std::memcpy(out.row(y), in.row(y), in.row_bytes());
      if (window.y + y >= rect_.y && window.y + y < rect_.bottom()) {
        std::memcpy(out.row(y) + begin, erased, end - begin);
      }
    }
    return out;
  }

 private:
  Rect rect_;
  std::array<uint8_t, 4> fill_;
};

struct Noise {
  std::array<float, 4> means, deviations;
  bool flat;
  Quantiles quantiles;
};

class EraseRetouch final : public Retouch {
 public:
  EraseRetouch(Rect rect, const Noise& noise, Rng rng) : rect_(rect), noise_(&noise), rng_(rng) {}

  void run(uint8_t* sample, Size size, int channels, const OutputFormat& format,
           Workspace& workspace) const override {
    const size_t width = rect_.width, count = width * channels;
    auto* values = workspace.temporary[0].reserve<float>(count);
    const bool constant = noise_->flat || noise_->deviations == std::array<float, 4>{};
    Rng rng = rng_;
    for (int y = rect_.y; y < rect_.bottom(); ++y) {
      if (!constant || y == rect_.y) draw_row(values, channels, format.channels_last, rng);
      const size_t place = static_cast<size_t>(y) * size.width + rect_.x, unit = format.dtype.size;
      if (format.channels_last) {
        write_values(values, count, format.dtype, sample + place * channels * unit);
        continue;
      }
      for (int c = 0; c < channels; ++c) {
        write_values(values + c * width, width, format.dtype,
                     sample + (c * size.area() + place) * unit);
      }
    }
  }

 private:
  /// The draws are the same for both layouts.
  void draw_row(float* values, int channels, bool channels_last, Rng& rng) const {
    const size_t across = channels_last ? channels : 1, plane = channels_last ? 1 : rect_.width;
    uint64_t drawn = 0;
    for (int x = 0; x < rect_.width; ++x) {
      if (x == 0 || !noise_->flat) drawn = rng.bits();
      uint64_t bits = drawn;
      for (int c = 0; c < channels; ++c, bits >>= 16) {
        const float normal = noise_->quantiles[bits % noise_->quantiles.size()];
        values[x * across + c * plane] = noise_->means[c] + noise_->deviations[c] * normal;
      }
    }
  }

  Rect rect_;
  const Noise* noise_;
  Rng rng_;
};

}  // namespace

std::shared_ptr<Step> erase_pixels(const Patch& patch, std::array<uint8_t, 4> fill) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    draw_patch(patch, plan.size(), rng, [&](Rect rect) {
      plan.paint([&](Chain& chain) { chain.add<EraseOp>(chain.size(), chain.scaled(rect), fill); });
    });
  });
}

std::shared_ptr<Step> erase_values(const Patch& patch, std::array<float, 4> means,
                                   std::array<float, 4> deviations, bool flat) {
  return make_step(
      Sizing::of_input(),
      [patch, noise = Noise{means, deviations, flat, normal_quantiles()}](Plan& plan, Rng& rng) {
        draw_patch(patch, plan.size(), rng, [&](Rect rect) {
          const Rng own(rng.bits(), 0, 0);
          plan.paint(
              [&](Chain& chain) { chain.retouch<EraseRetouch>(chain.scaled(rect), noise, own); });
        });
      },
      /*touches_values=*/true);
}

}  // namespace safeio::steps
