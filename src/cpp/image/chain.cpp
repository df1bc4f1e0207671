#include "image/chain.h"

#include <cmath>
#include <utility>

#include "errors/error.h"
#include "image/deep.h"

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
    const View out = workspace.image(in.size(), in);
    copy_pixels(in, true, out.data, workspace.temporary[0]);
    return out;
  }
};

class ChannelsOp final : public Op {
 public:
  explicit ChannelsOp(int channels) : channels_(channels) {}

  [[nodiscard]] Rect needs(Rect window) const override { return window; }

  View run(const View& in, Rect /*window*/, Workspace& workspace) const override {
    return with_channels(in, channels_, workspace);
  }

 private:
  int channels_;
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

void Chain::reset(Role role, Size source, int channels, DType dtype, const Limits& limits) {
  cells_used_ = 0;
  stages_.clear();
  retouches_.clear();
  size_ = source;
  source_box_ = Rect::whole(source);
  trunk_.reset();
  given_.reset();
  role_ = role;
  channels_ = channels;
  dtype_ = dtype;
  mirrored_ = false;
  pixel_limit_ = limits.pixels;
  values = {};
}

void Chain::continue_from(const Chain& trunk, size_t number) {
  reset(trunk.role_, trunk.size_, trunk.channels_, trunk.dtype_, {.pixels = trunk.pixel_limit_});
  mirrored_ = trunk.mirrored_;
  scale = trunk.scale;
  trunk_ = trunk.computes() ? number : trunk.trunk_;
  if (trunk.computes()) return;
  source_box_ = trunk.source_box_;
  given_ = trunk.given_;
}

void Chain::restart_from(const View& pixels) {
  const ValueMap kept = values;
  reset(role_, pixels.size(), pixels.channels, pixels.dtype, {.pixels = pixel_limit_});
  values = kept;
  given_ = pixels;
}

void Chain::require_plain() const {
  if (role_ != Role::Image || type().plain()) return;
  throw Error(ErrorKind::Config,
              cat("a transform takes only 8-bit grey, RGB or RGBA, but the image has ", channels_,
                  " channels of ", name_of(dtype_)),
              "leave out that transform, or keep_depth");
}

void Chain::set_channels(int channels) {
  if (channels != channels_) append(create<ChannelsOp>(channels), size_);
  channels_ = channels;
}

void Chain::append(Op* op, Size output) {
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

void Chain::apply_mirror() {
  if (mirrored_) append(create<MirrorOp>(), size_);
  mirrored_ = false;
}

void Chain::crop(Rect rect) {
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

Size Chain::checked_size(double width, double height) const {
  // Only a window of a long, thin image may ever be computed, so `resolve` checks the area.
  require_within(width, 1, pixel_limit_);
  require_within(1, height, pixel_limit_);
  return {static_cast<int>(std::max(width, 0.0)), static_cast<int>(std::max(height, 0.0))};
}

void Chain::require_affordable(Size size) const {
  require_within(size.width, size.height, pixel_limit_);
}

int Chain::largest_reduction() const {
  return computes() ? stages_[0].op->largest_reduction(source_box_) : 1;
}

void Chain::reduce(int factor, Size offset) {
  source_box_.x += offset.width;
  source_box_.y += offset.height;
  stages_[0].op->reduce(std::exchange(source_box_, {}), factor);
}

Rect Chain::resolve(Rect window) {
  for (size_t i = stages_.size(); i-- > 0;) {
    require_affordable(window.size());
    stages_[i].window = window;
    window = stages_[i].op->needs(window);
  }
  return CropOp(source_box_).needs(window);
}

View Chain::run_stages(size_t count, View pixels, Workspace& workspace) const {
  for (const Stage& stage : std::span(stages_).first(count))
    pixels = stage.op->run(pixels, stage.window, workspace);
  return pixels;
}

View Chain::transform(View pixels, Workspace& workspace) const {
  return run_stages(stages_.size(), pixels, workspace);
}

size_t Chain::streamed_stage(const OutputFormat& format) const {
  size_t end = stages_.size();
  // A crop has done its work once it has narrowed the window of the stage before it.
  while (end > 0 && dynamic_cast<const CropOp*>(stages_[end - 1].op) != nullptr) --end;
  const bool streams = end > 0 && role_ == Role::Image &&
                       PlaneWriter::takes(size_, type(), format) &&
                       dynamic_cast<const StreamingOp*>(stages_[end - 1].op) != nullptr;
  return streams ? end - 1 : stages_.size();
}

View Chain::prepare(View pixels, const OutputFormat& format, Workspace& workspace) const {
  return run_stages(streamed_stage(format), pixels, workspace);
}

void Chain::write(const View& pixels, const OutputFormat& format, uint8_t* into,
                  Workspace& workspace) const {
  if (role_ == Role::Mask && format.converts_mask && format.dtype != pixels.dtype) {
    const size_t count = pixels.width;
    uint8_t* row = workspace.temporary[1].reserve(pixels.row_bytes());
    auto* labels = workspace.temporary[2].reserve<double>(count);
    for (int y = 0; y < pixels.height; ++y, into += count * format.dtype.size) {
      copy_pixels(pixels.part({0, y, pixels.width, 1}), mirrored_, row, workspace.temporary[0]);
      load_values(row, pixels.dtype.kind == 'b' ? kUInt8 : pixels.dtype, count, labels);
      store_values(labels, count, format.dtype, into);
    }
    return;
  }
  if (role_ == Role::Mask) return copy_pixels(pixels, mirrored_, into, workspace.temporary[0]);
  if (const size_t last = streamed_stage(format); last < stages_.size()) {
    PlaneWriter planes(size_, mirrored_, values, format.dtype, into);
    const auto& op = dynamic_cast<const StreamingOp&>(*stages_[last].op);
    op.stream(pixels, stages_[last].window, workspace, planes);
  } else if (is_plain(pixels)) {
    write_output(pixels, mirrored_, values, format, into, workspace.temporary[0]);
  } else {
    write_deep(pixels, mirrored_, format, into, workspace);
  }
  for (const Retouch* retouch : retouches_) retouch->run(into, size_, channels_, format, workspace);
}

}  // namespace safeio
