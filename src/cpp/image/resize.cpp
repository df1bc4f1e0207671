#include "image/resize.h"

#include <opencv2/imgproc.hpp>

#include "image/as_mat.h"
#include "image/kernels/resample.h"

namespace safeio {
namespace {

/// For the filters that have no kernel of ours.
class OpenCVResizeOp final : public Op {
 public:
  explicit OpenCVResizeOp(Filter filter) : filter_(filter) {}

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(output, in.channels);
    CHECK_CV_NO_ASSERT(cv::resize(as_mat(in), as_mat(out), {out.width, out.height}, 0, 0,
                                  static_cast<int>(filter_)));
    return out.part(window);
  }

 private:
  Filter filter_;
};

/// Computes only the window that later steps keep.
class ResampleOp final : public Op {
 public:
  ResampleOp(Size from, Size to, Kernel kernel)
      : across_{kernel, from.width, to.width, 0, static_cast<double>(from.width)},
        down_{kernel, from.height, to.height, 0, static_cast<double>(from.height)} {}

  [[nodiscard]] Rect needs(Rect window) const override {
    const auto [x, width] = across_.reach(window.x, window.width);
    const auto [y, height] = down_.reach(window.y, window.height);
    return {x, y, width, height};
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(window.size(), in.channels);
    resample(in, across_, down_, window, out, workspace);
    return out;
  }

  int accept_reduction(Rect box) override {
    int factor = 1;
    while (factor < 8 && box.width >= 2 * factor * int64_t{output.width} &&
           box.height >= 2 * factor * int64_t{output.height}) {
      factor *= 2;
    }
    if (factor == 1) return 1;
    // The box keeps its exact place, in fractions of the shrunk pixels.
    const auto shrink = [factor](Axis& axis, int start, int length) {
      axis.source_length = (start + length + factor - 1) / factor;
      axis.origin = static_cast<double>(start) / factor;
      axis.extent = static_cast<double>(length) / factor;
    };
    shrink(across_, box.x, box.width);
    shrink(down_, box.y, box.height);
    return factor;
  }

 private:
  Axis across_, down_;
};

}  // namespace

void resize(Plan& plan, Size size, Filter filter) {
  if (size == plan.size()) return;
  switch (filter) {
    case Filter::Linear:
      return plan.add<ResampleOp>(size, plan.size(), size, Kernel::Linear);
    case Filter::AntialiasedLinear:
      return plan.add<ResampleOp>(size, plan.size(), size, Kernel::Triangle);
    case Filter::AntialiasedCubic:
      return plan.add<ResampleOp>(size, plan.size(), size, Kernel::Cubic);
    default:
      // OpenCV makes the whole image, whatever part of it is kept.
      plan.require_affordable(size);
      return plan.add<OpenCVResizeOp>(size, filter);
  }
}

}  // namespace safeio
