#include "image/steps/boxes.h"

#include <algorithm>

#include "image/steps/make_step.h"

namespace safeio::steps {
namespace {

bool holds_centre(Rect rect, const double* box) {
  const double x = (box[0] + box[2]) / 2, y = (box[1] + box[3]) / 2;
  return rect.x < x && x < rect.right() && rect.y < y && y < rect.bottom();
}

double overlap(Rect rect, const double* box) {
  const double shared =
      (std::min<double>(rect.right(), box[2]) - std::max<double>(rect.x, box[0])) *
      (std::min<double>(rect.bottom(), box[3]) - std::max<double>(rect.y, box[1]));
  const auto area = static_cast<double>(rect.size().area());
  return shared / (area + (box[2] - box[0]) * (box[3] - box[1]) - shared);
}

std::optional<Rect> draw_crop(const IoUCrop& settings, Size image, const Points& boxes, Rng& rng) {
  // torchvision tries for ever, which need not end if every option asks for an overlap.
  constexpr int kMostRounds = 100;
  for (int round = 0; round < kMostRounds; ++round) {
    const double least = settings.overlaps[rng.between(0, int(settings.overlaps.size()) - 1)];
    if (least >= 1) break;
    for (int trial = 0; trial < settings.trials; ++trial) {
      const auto width = static_cast<int>(image.width * draw(settings.scale, rng));
      const auto height = static_cast<int>(image.height * draw(settings.scale, rng));
      if (height == 0 || width < height * settings.aspect[0] || width > height * settings.aspect[1])
        continue;
      const auto x = static_cast<int>((image.width - width) * rng.uniform());
      const Rect rect{x, static_cast<int>((image.height - height) * rng.uniform()), width, height};
      for (size_t i = 0; i < boxes.numbers.size(); i += 4) {
        const double* box = &boxes.numbers[i];
        if (holds_centre(rect, box) && overlap(rect, box) >= least) return rect;
      }
    }
  }
  return std::nullopt;
}

void clamp(Plan& plan) {
  for (Points& field : plan.points) field.move({}, plan.size());
}

}  // namespace

std::shared_ptr<Step> random_iou_crop(IoUCrop settings) {
  return make_step(Sizing::random(), [settings = std::move(settings)](Plan& plan, Rng& rng) {
    Points* boxes = plan.boxes();
    if (boxes == nullptr || boxes->numbers.empty()) return;
    const std::optional<Rect> rect = draw_crop(settings, plan.size(), *boxes, rng);
    if (!rect) return;
    // The crop then clamps them to its corner.
    for (size_t i = 0; i < boxes->numbers.size(); i += 4) {
      if (!holds_centre(*rect, &boxes->numbers[i])) std::fill_n(&boxes->numbers[i], 4, 0);
    }
    plan.crop(*rect);
  });
}

std::shared_ptr<Step> sanitize_boxes(double least_side, double least_area) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng&) {
    clamp(plan);
    for (Points& field : plan.points) {
      if (field.role != Role::Boxes) continue;
      std::vector<bool> keep;
      for (size_t i = 0; i < field.numbers.size(); i += 4) {
        const double* box = &field.numbers[i];
        const double width = box[2] - box[0], height = box[3] - box[1];
        keep.push_back(std::min(width, height) >= least_side && width * height >= least_area);
      }
      &field == plan.boxes() ? plan.keep_boxes(keep) : field.keep_rows(keep);
    }
  });
}

std::shared_ptr<Step> clamp_boxes() {
  return make_step(Sizing::of_input(), [](Plan& plan, Rng&) { clamp(plan); });
}

std::shared_ptr<Step> deliver_boxes_as(BoxFormat format) {
  return make_step(Sizing::of_input(), [=](Plan& plan, Rng&) { plan.box_format = format; });
}

}  // namespace safeio::steps
