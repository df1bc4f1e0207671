#include "image/plan.h"

#include "errors/error.h"

namespace safeio {
namespace {

class CropOp final : public Op {
 public:
  explicit CropOp(Rect rect) : rect_(rect) {}

  [[nodiscard]] Rect needs(Rect window) const override {
    return {rect_.x + window.x, rect_.y + window.y, window.width, window.height};
  }
  View run(const View& in, Rect /*window*/, Workspace& /*workspace*/) const override { return in; }

 private:
  Rect rect_;
};

class MirrorOp final : public Op {
 public:
  [[nodiscard]] Rect needs(Rect window) const override {
    return {input.width - window.right(), window.y, window.width, window.height};
  }
  View run(const View& in, Rect /*window*/, Workspace& workspace) const override {
    const View out = workspace.image(in.size(), in.channels);
    write_output(in, true, {}, {.channels_last = true}, out.data, workspace.temporary[0]);
    return out;
  }
};

void require_within(double width, double height, uint64_t limit) {
  constexpr double kLongestSide = 1 << 28;
  if (width * height <= static_cast<double>(limit) && std::max(width, height) <= kLongestSide) {
    return;
  }
  throw_past_limit(cat("the transforms would make an image of ", std::floor(width), "x",
                       std::floor(height), " pixels"),
                   "pixels", limit);
}

}  // namespace

void Plan::reset(Size source, int channels, const ValueMap& start, const Limits& limits) {
  cells_used_ = 0;
  stages_.clear();
  retouches_.clear();
  size_ = source;
  source_box_ = Rect::whole(source);
  channels_ = channels;
  mirrored_ = false;
  pixel_limit_ = limits.pixels;
  values = start;
}

void Plan::append(Op* op, Size output) {
  op->input = size_;
  op->output = output;
  if (output.width < 1 || output.height < 1) {
    throw Error(ErrorKind::Schema,
                cat("the transforms would turn an image of ", size_.width, "x", size_.height,
                    " into one of ", output.width, "x", output.height));
  }
  stages_.push_back({op, {}});
  size_ = output;
}

void Plan::apply_mirror() {
  if (mirrored_) append(create<MirrorOp>(), size_);
  mirrored_ = false;
}

void Plan::crop(Rect rect) {
  if (rect.x < 0 || rect.y < 0 || rect.width < 1 || rect.height < 1 ||
      rect.width > size_.width - rect.x || rect.height > size_.height - rect.y) {
    throw Error(ErrorKind::Schema,
                cat("a crop of ", rect.width, "x", rect.height, " at (", rect.x, ", ", rect.y,
                    ") does not fit in an image of ", size_.width, "x", size_.height));
  }
  if (mirrored_) rect.x = size_.width - rect.right();
  if (stages_.empty()) {
    source_box_ = CropOp(source_box_).needs(rect);
    size_ = rect.size();
  } else {
    append(create<CropOp>(rect), rect.size());
  }
}

Size Plan::checked_size(double width, double height) const {
  // Only a window of a long, thin image may ever be computed, so `resolve` checks the area.
  require_within(width, 1, pixel_limit_);
  require_within(1, height, pixel_limit_);
  return {static_cast<int>(std::max(width, 0.0)), static_cast<int>(std::max(height, 0.0))};
}

void Plan::require_affordable(Size size) const {
  require_within(size.width, size.height, pixel_limit_);
}

int Plan::reduce() {
  const int factor = stages_.empty() ? 1 : stages_[0].op->accept_reduction(source_box_);
  if (factor > 1) source_box_ = {};
  return factor;
}

Rect Plan::resolve() {
  Rect window = Rect::whole(size_);
  for (size_t i = stages_.size(); i-- > 0;) {
    require_affordable(window.size());
    stages_[i].window = window;
    window = stages_[i].op->needs(window);
  }
  return CropOp(source_box_).needs(window);
}

View Plan::transform(View pixels, Workspace& workspace) const {
  for (const Stage& stage : stages_) pixels = stage.op->run(pixels, stage.window, workspace);
  return pixels;
}

void Plan::write(const View& pixels, const OutputFormat& format, uint8_t* into,
                 Workspace& workspace) const {
  write_output(pixels, mirrored_, values, format, into, workspace.temporary[0]);
  for (const Retouch* retouch : retouches_) retouch->run(into, size_, channels_, format, workspace);
}

}  // namespace safeio
