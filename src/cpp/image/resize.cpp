#include "image/resize.h"

#include <opencv2/imgproc.hpp>

#include "image/as_mat.h"
#include "image/deep.h"
#include "image/gather.h"
#include "image/kernels/resample.h"

namespace safeio {
namespace {

/// Picks the pixels that torch picks, which finds their places in float32.
class NearestOp final : public Op {
 public:
  static constexpr bool kAnyPixels = true;

  explicit NearestOp(bool exact) : centre_(exact ? 0.5 : 0) {}

  [[nodiscard]] Rect needs(Rect window) const override {
    const int x = column(window.x), y = row(window.y);
    return {x, y, column(window.right() - 1) - x + 1, row(window.bottom() - 1) - y + 1};
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(window.size(), in);
    const Rect held = needs(window);
    auto* offsets = workspace.temporary[0].reserve<ptrdiff_t>(out.width);
    for (int x = 0; x < out.width; ++x)
      offsets[x] = (column(window.x + x) - held.x) * in.pixel_bytes();
    for (int y = 0; y < out.height; ++y) {
      if (y > 0 && row(window.y + y) == row(window.y + y - 1)) {
        std::memcpy(out.row(y), out.row(y - 1), out.row_bytes());
        continue;
      }
      const uint8_t* from = in.row(row(window.y + y) - held.y);
      gather_pixels(in.pixel_bytes(), out.width, out.row(y),
                    [=](int x) { return from + offsets[x]; });
    }
    return out;
  }

 private:
  [[nodiscard]] int pick(int index, int from, int to) const {
    const float scale = static_cast<float>(from) / static_cast<float>(to);
    return std::min(static_cast<int>(static_cast<float>((index + centre_) * scale)), from - 1);
  }
  [[nodiscard]] int column(int x) const { return pick(x, input.width, output.width); }
  [[nodiscard]] int row(int y) const { return pick(y, input.height, output.height); }

  double centre_;
};

/// For the filters that have no kernel of ours.
class OpenCVResizeOp final : public Op {
 public:
  static constexpr bool kAnyPixels = true;

  explicit OpenCVResizeOp(Filter filter) : filter_(filter) {}

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(output, in);
    if (!is_plain(in)) {
      cv::Mat floats;
      CHECK_CV_NO_ASSERT(cv::resize(as_floats(in), floats, {out.width, out.height}, 0, 0,
                                    static_cast<int>(filter_)));
      from_floats(floats, out);
      return out.part(window);
    }
    CHECK_CV_NO_ASSERT(cv::resize(as_mat(in), as_mat(out), {out.width, out.height}, 0, 0,
                                  static_cast<int>(filter_)));
    return out.part(window);
  }

 private:
  Filter filter_;
};

/// Computes only the window that later steps keep.
class ResampleOp final : public StreamingOp {
 public:
  static constexpr bool kAnyPixels = true;

  ResampleOp(Size from, Size to, Kernel kernel)
      : across_{kernel, from.width, to.width, 0, static_cast<double>(from.width)},
        down_{kernel, from.height, to.height, 0, static_cast<double>(from.height)} {}

  [[nodiscard]] Rect needs(Rect window) const override {
    const auto [x, width] = across_.reach(window.x, window.width);
    const auto [y, height] = down_.reach(window.y, window.height);
    return {x, y, width, height};
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(window.size(), in);
    if (is_plain(in)) {
      resample(in, across_, down_, window, out, workspace);
    } else {
      resample_deep(in, across_, down_, window, out, workspace);
    }
    return out;
  }

  void stream(const View& in, Rect window, Workspace& workspace, RowSink& sink) const override {
    View row = workspace.image({window.width, 1}, in);
    row.height = window.height;
    row.stride = 0;
    resample(in, across_, down_, window, row, workspace, &sink);
  }

  [[nodiscard]] int largest_reduction(Rect box) const override {
    int factor = 1;
    while (factor < 8 && box.width >= 2 * factor * int64_t{output.width} &&
           box.height >= 2 * factor * int64_t{output.height}) {
      factor *= 2;
    }
    return factor;
  }

  void reduce(Rect box, int factor) override {
    // The box keeps its exact place, in fractions of the shrunk pixels.
    const auto shrink = [factor](Axis& axis, int start, int length) {
      axis.source_length = (start + length + factor - 1) / factor;
      axis.origin = static_cast<double>(start) / factor;
      axis.extent = static_cast<double>(length) / factor;
    };
    shrink(across_, box.x, box.width);
    shrink(down_, box.y, box.height);
  }

 private:
  Axis across_, down_;
};

void resize(Chain& chain, Size size, Resizing how) {
  const Size from = chain.size();
  const bool exact = how.filter == Filter::NearestExact;
  if (how.as_torchvision && (exact || how.filter == Filter::Nearest)) {
    return chain.add<NearestOp>(size, exact);
  }
  if (size == from) return;
  if (chain.role() == Role::Mask) return chain.add<NearestOp>(size, exact);
  switch (how.filter) {
    case Filter::Linear:
      return chain.add<ResampleOp>(size, from, size, Kernel::Linear);
    case Filter::AntialiasedLinear:
      return chain.add<ResampleOp>(size, from, size, Kernel::Triangle);
    case Filter::AntialiasedCubic:
      return chain.add<ResampleOp>(size, from, size, Kernel::Cubic);
    default:
      // OpenCV makes the whole image, whatever part of it is kept.
      chain.require_affordable(size);
      return chain.add<OpenCVResizeOp>(size, how.filter);
  }
}

}  // namespace

void resize(Plan& plan, Size size, Resizing how) {
  plan.move_scaled(PointMap::stretch(plan.size(), size),
                   [=](Chain& chain) { resize(chain, chain.scaled(size), how); });
}

}  // namespace safeio
