#include <opencv2/imgproc.hpp>

#include "image/as_mat.h"
#include "image/colour.h"
#include "image/steps/make_step.h"
#include "image/steps/mxnet.h"

namespace safeio::steps {
namespace {

using Kind = ColourChange::Kind;

class ShiftHlsOp final : public Op {
 public:
  static constexpr bool kCommutesWithMirror = true;

  explicit ShiftHlsOp(std::array<int, 3> shifts) : shifts_(shifts) {}

  [[nodiscard]] Rect needs(Rect window) const override { return window; }

  View run(const View& in, Rect /*window*/, Workspace& workspace) const override {
    const View hls = make_image(workspace.temporary[0], in.size(), 3);
    const View out = workspace.image(in.size(), in.channels);
    std::array<uint8_t, size_t{3} * 256> table{};
    for (int i = 0; i < std::ssize(table); ++i) {
      table[i] =
          static_cast<uint8_t>(std::clamp(i / 3 + shifts_[i % 3], 0, i % 3 == 0 ? 180 : 255));
    }
    CHECK_CV_NO_ASSERT(cv::cvtColor(as_mat(in), as_mat(hls), cv::COLOR_RGB2HLS);
                       cv::LUT(as_mat(hls), cv::Mat(1, 256, CV_8UC3, table.data()), as_mat(hls));
                       cv::cvtColor(as_mat(hls), as_mat(out), cv::COLOR_HLS2RGB, out.channels));
    for (int y = 0; in.channels == 4 && y < in.height; ++y) {
      for (size_t i = 3; i < in.row_bytes(); i += 4) out.row(y)[i] = in.row(y)[i];
    }
    return out;
  }

 private:
  std::array<int, 3> shifts_;
};

void add_jitter(const MXNetColour& settings, Rng& rng, ColourChanges& changes) {
  const auto draw = [&](Kind kind, float most) {
    return ColourChange{kind, coarse_factor(1 + rng.uniform(-most, most))};
  };
  std::array order{draw(Kind::Brightness, settings.brightness),
                   draw(Kind::Contrast, settings.contrast),
                   draw(Kind::Saturation, settings.saturation)};
  rng.shuffle(order);
  for (const ColourChange& change : order) changes.add(change);
}

int draw_shift(int most, Rng& rng) {
  const double light = rng.uniform(), heavy = rng.uniform();
  return static_cast<int>((2 * (light + 4 * heavy) / 5 - 1) * most);
}

ColourChange draw_pca_noise(float deviation, Rng& rng) {
  // ImageNet's principal colour components; each row is one of red, green and blue.
  constexpr double kValues[] = {55.46, 4.794, 1.148};
  constexpr double kVectors[][3] = {
      {-0.5675, 0.7192, 0.4009}, {-0.5808, -0.0045, -0.8140}, {-0.5836, -0.6948, 0.4203}};
  const std::array weights{rng.normal(), rng.normal(), rng.normal()};
  ColourChange noise{Kind::Offset};
  for (size_t c = 0; c < 3; ++c) {
    double sum = 0;
    for (size_t k = 0; k < 3; ++k) sum += deviation * weights[k] * kValues[k] * kVectors[c][k];
    // Truncating a pixel plus the sum, where that isn't clamped to 0, rounds the sum down.
    noise.offsets[c] = static_cast<int16_t>(std::clamp(std::floor(sum), -255.0, 255.0));
  }
  return noise;
}

}  // namespace

void shift_hls(Plan& plan, std::array<int, 3> shifts) { plan.paint_with<ShiftHlsOp>(shifts); }

std::shared_ptr<Step> mxnet_colour(const MXNetColour& settings) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng& rng) {
    // MXNet gives red's usual weight to blue, and blue's to red.
    ColourChanges changes{.grey_weights = {0.114F, 0.587F, 0.299F}};
    add_jitter(settings, rng, changes);
    if (plan.channels() > 1 && (settings.random_h | settings.random_l | settings.random_s) != 0) {
      change_colours(plan, changes);
      changes.count = 0;
      shift_hls(plan, {draw_shift(settings.random_h, rng), draw_shift(settings.random_l, rng),
                       draw_shift(settings.random_s, rng)});
    }
    if (settings.pca_noise > 0) changes.add(draw_pca_noise(settings.pca_noise, rng));
    change_colours(plan, changes);
  });
}

std::shared_ptr<Step> mxnet_lighting(float max_random_contrast, float max_random_illumination) {
  const auto planner = [=](Plan& plan, Rng& rng) {
    const double contrast = 1 + rng.uniform(-max_random_contrast, max_random_contrast);
    const double illumination = rng.uniform(-max_random_illumination, max_random_illumination);
    plan.paint([=](Chain& chain) {
      ValueMap& values = chain.values;
      for (size_t c = 0; c < values.gain.size(); ++c) {
        values.bias[c] = static_cast<float>(illumination * values.gain[c]);
        values.gain[c] = static_cast<float>(contrast * values.gain[c]);
      }
    });
  };
  return make_step(Sizing::of_input(), planner, true);
}

}  // namespace safeio::steps
