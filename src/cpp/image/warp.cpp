#include "image/warp.h"

#include <opencv2/imgproc.hpp>

#include "image/as_mat.h"
#include "image/deep.h"
#include "image/gather.h"

namespace safeio {
namespace {

using Matrix = std::array<double, 6>;

Matrix inverted(const Matrix& m) {
  const double determinant = m[0] * m[4] - m[1] * m[3];
  const double k = determinant != 0 ? 1 / determinant : 0;
  const double a = m[4] * k, b = m[1] * -k, c = m[3] * -k, d = m[0] * k;
  return {a, b, -a * m[2] - b * m[5], c, d, -c * m[2] - d * m[5]};
}

/// cv::warpAffine is cv::remap on these coordinates. Making them here lets a window have just the
/// pixels of the whole, which moving the matrix's origin would round differently.
class WarpOp final : public Op {
 public:
  static constexpr bool kAnyPixels = true;

  WarpOp(const Matrix& back, Filter filter, Pixel fill) : back_(back), fill_(fill) {
    if (filter == Filter::Nearest || filter == Filter::NearestExact) filter_ = cv::INTER_NEAREST;
    if (filter == Filter::Cubic) filter_ = cv::INTER_CUBIC;
    if (filter == Filter::Lanczos) filter_ = cv::INTER_LANCZOS4;
  }

  [[nodiscard]] Rect needs(Rect window) const override {
    const auto [x, width] = reach(&back_[0], window, input.width);
    const auto [y, height] = reach(&back_[3], window, input.height);
    return {x, y, width, height};
  }

  View run(const View& in, Rect window, Workspace& workspace) const override {
    const View out = workspace.image(window.size(), in);
    const Rect held = needs(window);
    const ptrdiff_t width = window.width;
    auto* along = workspace.temporary[0].reserve<int32_t>(2 * width);
    for (ptrdiff_t x = 0; x < width; ++x) {
      along[2 * x] = fixed(back_[0] * static_cast<double>(window.x + x));
      along[2 * x + 1] = fixed(back_[3] * static_cast<double>(window.x + x));
    }
    const int band = std::clamp(kBandPixels / window.width, 1, window.height);
    auto* places = workspace.temporary[1].reserve<int16_t>(2 * width * band);
    auto* fractions = workspace.temporary[2].reserve<uint16_t>(width * band);
    const uint8_t* fill = whole_pixel(fill_, in, workspace.temporary[3]);
    const bool nearest = filter_ == cv::INTER_NEAREST, plain = is_plain(in);
    cv::Mat source;
    cv::Scalar border;
    if (plain || !nearest) {
      CHECK_CV_NO_ASSERT(source = plain ? as_mat(in) : as_floats(in));
      load_values(fill_.data(), in.dtype, 4, border.val);
    }
    for (int top = 0; top < window.height; top += band) {
      const int rows = std::min(band, window.height - top);
      for (int y = 0; y < rows; ++y) {
        map_row(window.y + top + y, {along, along + 2 * width}, held, places + 2 * width * y,
                fractions + width * y);
      }
      const View part = out.part({0, top, out.width, rows});
      if (source.empty()) {
        for (int y = 0; y < rows; ++y) pick(in, places + 2 * width * y, fill, part, y);
        continue;
      }
      cv::Mat result = plain ? as_mat(part) : cv::Mat();
      CHECK_CV_NO_ASSERT(
          cv::remap(source, result, cv::Mat(rows, out.width, CV_16SC2, places),
                    nearest ? cv::Mat() : cv::Mat(rows, out.width, CV_16UC1, fractions), filter_,
                    cv::BORDER_CONSTANT, border));
      if (!plain) from_floats(result, part);
    }
    return out;
  }

 private:
  static constexpr int kBits = 10, kDroppedBits = kBits - cv::INTER_BITS, kBandPixels = 8192;

  /// Two of these still add up without overflow. A NaN lands outside the image.
  static int32_t fixed(double place) {
    constexpr double kFar = 1e9;
    return static_cast<int32_t>(
        std::lrint(std::fmin(std::fmax(place * (1 << kBits), -kFar), kFar)));
  }

  /// The start and length of what `window` reads along one axis: at least one pixel.
  static std::pair<int, int> reach(const double* row, Rect window, int length) {
    constexpr double kMargin = 6;  // Lanczos reaches four pixels.
    const auto [left, right] = std::minmax({row[0] * window.x, row[0] * window.right()});
    const auto [top, bottom] = std::minmax({row[1] * window.y, row[1] * window.bottom()});
    const auto inside = [length](double place) {
      return static_cast<int>(std::fmin(std::fmax(place, 0), length - 1));
    };
    const int first = inside(left + top + row[2] - kMargin);
    return {first, std::max(inside(right + bottom + row[2] + kMargin) - first, 0) + 1};
  }

  /// The nearest filter, for pixels of any type.
  static void pick(const View& in, const int16_t* places, const uint8_t* fill, const View& out,
                   int row) {
    gather_pixels(in.pixel_bytes(), out.width, out.row(row), [&](ptrdiff_t i) {
      const int x = places[2 * i], y = places[2 * i + 1];
      const bool inside = x >= 0 && y >= 0 && x < in.width && y < in.height;
      return inside ? in.row(y) + x * in.pixel_bytes() : fill;
    });
  }

  void map_row(int y, std::span<const int32_t> along, Rect held, int16_t* places,
               uint16_t* fractions) const {
    const int half = 1 << ((filter_ == cv::INTER_NEAREST ? kBits : kDroppedBits) - 1);
    const int32_t x0 = fixed(back_[1] * y + back_[2]) + half;
    const int32_t y0 = fixed(back_[4] * y + back_[5]) + half;
    const auto narrow = [](int32_t v) {
      return static_cast<int16_t>(std::clamp(v, -32768, 32767));
    };
    for (size_t i = 0; i < along.size() / 2; ++i) {
      const int32_t across = (x0 + along[2 * i]) >> kDroppedBits;
      const int32_t down = (y0 + along[2 * i + 1]) >> kDroppedBits;
      constexpr int kMask = cv::INTER_TAB_SIZE - 1;
      places[2 * i] = narrow((across >> cv::INTER_BITS) - held.x);
      places[2 * i + 1] = narrow((down >> cv::INTER_BITS) - held.y);
      fractions[i] = static_cast<uint16_t>((down & kMask) << cv::INTER_BITS | (across & kMask));
    }
  }

  Matrix back_;  ///< From the output to the input.
  Pixel fill_;
  int filter_ = cv::INTER_LINEAR;
};

}  // namespace

void warp(Plan& plan, Size size, const Warp& warp) {
  const Matrix back = warp.inverse ? warp.matrix : inverted(warp.matrix);
  Matrix forth = warp.inverse ? inverted(warp.matrix) : warp.matrix;
  // Points count from a pixel's corner, and not from its centre.
  forth[2] += (1 - forth[0] - forth[1]) / 2;
  forth[5] += (1 - forth[3] - forth[4]) / 2;
  plan.move_scaled({forth}, [&](Chain& chain) {
    const Filter filter = chain.role() == Role::Mask ? Filter::Nearest : warp.filter;
    if (filter == Filter::Cubic && chain.channels() > 4) {
      throw Error(ErrorKind::Config, "a bicubic warp takes 4 channels at most", "use bilinear");
    }
    Matrix own = back;
    for (const size_t row : {0, 3}) {
      own[row + 2] =
          back[row + 2] * chain.scale + (chain.scale - 1) * (1 - back[row] - back[row + 1]) / 2;
    }
    chain.add<WarpOp>(chain.scaled(size), own, filter, chain.pixel(warp.fill));
  });
}

}  // namespace safeio
