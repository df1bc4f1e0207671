#include "image/steps/mxnet_detection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/packed_boxes.h"
#include "errors/error.h"
#include "image/colour.h"
#include "image/pad.h"
#include "image/steps/make_step.h"

namespace safeio::steps {
namespace {

/// In fractions of the image.
struct Box {
  float left, top, right, bottom;

  [[nodiscard]] float width() const { return std::max(right - left, 0.0F); }
  [[nodiscard]] float height() const { return std::max(bottom - top, 0.0F); }
  [[nodiscard]] float area() const { return width() * height(); }

  [[nodiscard]] Box within(const Box& frame) const {
    return {std::max(left, frame.left), std::max(top, frame.top), std::min(right, frame.right),
            std::min(bottom, frame.bottom)};
  }

  /// What `frame` shows of it, in fractions of `frame`.
  [[nodiscard]] Box seen_in(const Box& frame) const {
    const auto x = [&](float at) { return (at - frame.left) / frame.width(); };
    const auto y = [&](float at) { return (at - frame.top) / frame.height(); };
    return Box{x(left), y(top), x(right), y(bottom)}.within({0, 0, 1, 1});
  }
};

struct Object {
  Box box;
  size_t start;  ///< In the row.
};

/// The range from 0 to 1 sets no condition.
bool allows(Range<float> range, float share) {
  return (range.least <= 0 || share >= range.least) && (range.most >= 1 || share <= range.most);
}

int pixels(float share, int side) { return static_cast<int>(share * static_cast<float>(side)); }

/// Plans one image. As in MXNet, boxes follow a crop or a border from before its rounding to
/// pixels.
class DetectionPlanner {
 public:
  DetectionPlanner(const MXNetDetection& settings, Plan& plan, Rng& rng)
      : settings_(settings), plan_(plan), rng_(rng) {}

  void run(std::span<double> row) {
    read_objects(row);
    if (settings_.resize > 0) resize_shorter(plan_, settings_.resize, settings_.inter_method, rng_);
    change_colours_at_random();
    if (rng_.chance(settings_.rand_mirror_prob)) mirror();
    if (rng_.chance(settings_.rand_pad_prob)) pad_at_random();
    if (rng_.chance(settings_.rand_crop_prob)) crop_at_random();
    resize_last();
    write_objects(row);
    const Size image = plan_.size(), whole = settings_.size;
    pad(plan_, {.right = whole.width - image.width, .bottom = whole.height - image.height});
    plan_.chains[0].apply_mirror();  // Here a mean image comes after the mirror.
  }

 private:
  float draw(float least, float most) { return static_cast<float>(rng_.uniform(least, most)); }

  float draw(Jitter jitter) {
    return rng_.chance(jitter.probability) ? draw(-jitter.most, jitter.most) : 0;
  }

  void read_objects(std::span<const double> row) {
    const size_t end = kBeforeLabel + static_cast<size_t>(row[kBeforeLabel - 1]);
    widths_ = {static_cast<size_t>(row[kBeforeLabel]), static_cast<size_t>(row[kBeforeLabel + 1])};
    for (size_t start = kBeforeLabel + widths_.header; start < end; start += widths_.object) {
      const auto at = [&](size_t i) { return static_cast<float>(row[start + i]); };
      const Box box{at(1), at(2), at(3), at(4)};
      if (box.width() > 0 && box.height() > 0) objects_.push_back({box, start});
    }
  }

  void write_objects(std::span<double> row) const {
    size_t end = kBeforeLabel + widths_.header;
    for (const auto& [box, start] : objects_) {
      for (size_t i = 0; i < widths_.object; ++i) row[end + i] = row[start + i];
      std::ranges::copy(std::array{box.left, box.top, box.right, box.bottom}, &row[end + 1]);
      end += widths_.object;
    }
    std::ranges::fill(row.subspan(end), settings_.label_pad_value);
    std::ranges::copy(std::array{plan_.channels(), plan_.size().height, plan_.size().width,
                                 static_cast<int>(end - kBeforeLabel)},
                      row.begin());
  }

  void change_colours_at_random() {
    const auto whole = [&](Jitter jitter) { return static_cast<int>(draw(jitter)); };
    const std::array shifts{whole(settings_.hue), whole(settings_.illumination),
                            whole(settings_.saturation)};
    if (shifts != std::array{0, 0, 0}) shift_hls(plan_, shifts);
    ColourChanges changes;
    changes.add({ColourChange::Kind::Brightness, 1 + draw(settings_.contrast)});
    change_colours(plan_, changes);
  }

  void mirror() {
    plan_.mirror();
    for (auto& [box, start] : objects_) box = {1 - box.right, box.top, 1 - box.left, box.bottom};
  }

  void pad_at_random() {
    constexpr float kLeastScale = 1.05F;
    const float scale = draw(1, settings_.max_pad_scale);
    if (scale < kLeastScale) return;
    const auto [width, height] = plan_.size();
    (void)plan_.checked_size(double{scale} * width, double{scale} * height);
    const float spare = scale - 1, x = draw(0, spare), y = draw(0, spare);
    const double grey = settings_.fill_value;
    pad(plan_, {pixels(x, width),
                pixels(y, height),
                pixels(spare - x, width),
                pixels(spare - y, height),
                PadMode::Constant,
                {{grey, grey, grey, 0}}});
    for (Object& object : objects_) object.box = object.box.seen_in({-x, -y, scale - x, scale - y});
  }

  void crop_at_random() {
    std::vector<size_t> left(settings_.samplers.size());
    std::iota(left.begin(), left.end(), 0);
    for (; !left.empty(); left.pop_back()) {
      std::swap(left[rng_.between(0, static_cast<int>(left.size()) - 1)], left.back());
      const CropSampler& sampler = settings_.samplers[left.back()];
      for (int trial = 0; trial < sampler.trials; ++trial) {
        if (const Box frame = draw_crop(sampler); suits(sampler, frame)) return crop(frame);
      }
    }
  }

  Box draw_crop(const CropSampler& sampler) {
    const Size image = plan_.size();
    const float own = static_cast<float>(image.width) / static_cast<float>(image.height);
    const float scale = draw(sampler.scale.least, sampler.scale.most) + 1e-12F;
    const float stretch =
        std::sqrt(draw(std::max(sampler.aspect_ratio.least / own, scale * scale),
                       std::min(sampler.aspect_ratio.most / own, 1 / (scale * scale))));
    const float width = std::min(scale * stretch, 1.0F), height = std::min(scale / stretch, 1.0F);
    const float x = draw(0, 1 - width), y = draw(0, 1 - height);
    return {x, y, x + width, y + height};
  }

  [[nodiscard]] bool suits(const CropSampler& sampler, const Box& frame) const {
    if (pixels(frame.width(), plan_.size().width) < 1) return false;
    if (pixels(frame.height(), plan_.size().height) < 1) return false;
    const auto meets = [&](const Object& object) {
      const float own = object.box.area(), shared = object.box.within(frame).area();
      return allows(sampler.overlap, shared / (frame.area() + own - shared)) &&
             allows(sampler.sample_coverage, shared / frame.area()) &&
             allows(sampler.object_coverage, shared / own);
    };
    const auto stays = [&](const Object& object) { return keeps(frame, object.box); };
    return objects_.empty() ||
           (std::ranges::any_of(objects_, meets) && std::ranges::any_of(objects_, stays));
  }

  [[nodiscard]] bool keeps(const Box& frame, const Box& box) const {
    if (const auto least = settings_.emit_overlap)
      return box.within(frame).area() / box.area() > *least;
    const float x = (box.left + box.right) / 2, y = (box.top + box.bottom) / 2;
    return frame.left <= x && x < frame.right && frame.top <= y && y < frame.bottom;
  }

  void crop(const Box& frame) {
    std::erase_if(objects_, [&](const Object& object) { return !keeps(frame, object.box); });
    for (Object& object : objects_) object.box = object.box.seen_in(frame);
    const Size image = plan_.size();
    const int width = std::min(pixels(frame.width(), image.width), image.width);
    const int height = std::min(pixels(frame.height(), image.height), image.height);
    plan_.crop({std::min(pixels(frame.left, image.width), image.width - width),
                std::min(pixels(frame.top, image.height), image.height - height), width, height});
  }

  void resize_last() {
    using Mode = MXNetDetection::ResizeMode;
    const Size image = plan_.size();
    Size size = settings_.size;
    if (settings_.resize_mode != Mode::Force) {
      const float ratio =
          std::min(static_cast<float>(size.width) / static_cast<float>(image.width),
                   static_cast<float>(size.height) / static_cast<float>(image.height));
      if (settings_.resize_mode == Mode::Shrink && ratio >= 1) return;
      size = {std::clamp(pixels(ratio, image.width), 1, size.width),
              std::clamp(pixels(ratio, image.height), 1, size.height)};
    }
    resize(plan_, size, mxnet_filter(settings_.inter_method, plan_, size, rng_));
  }

  const MXNetDetection& settings_;
  Plan& plan_;
  Rng& rng_;
  LabelWidths widths_{};
  std::vector<Object> objects_;
};

}  // namespace

std::shared_ptr<Step> mxnet_detection(const MXNetDetection& settings) {
  return make_step(Sizing::fixed(settings.size), [=](Plan& plan, Rng& rng) {
    if (plan.points.size() != 1) throw Error(ErrorKind::Internal, "a plan has no row of labels");
    // While the row is out of the plan, geometry does not take its numbers for places.
    std::vector<double> row = std::exchange(plan.points[0].numbers, {});
    DetectionPlanner(settings, plan, rng).run(row);
    plan.points[0].numbers = std::move(row);
  });
}

}  // namespace safeio::steps
