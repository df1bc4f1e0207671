#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/bytes.h"
#include "base/dtype.h"

namespace safeio {

struct Size {
  int width = 0;
  int height = 0;

  [[nodiscard]] uint64_t area() const { return static_cast<uint64_t>(width) * height; }
  bool operator==(const Size&) const = default;
};

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  static Rect whole(Size size) { return {0, 0, size.width, size.height}; }
  [[nodiscard]] Size size() const { return {width, height}; }
  [[nodiscard]] int right() const { return x + width; }
  [[nodiscard]] int bottom() const { return y + height; }
  /// The same place, given from the corner of `origin`.
  [[nodiscard]] Rect within(Rect origin) const {
    return {x - origin.x, y - origin.y, width, height};
  }
  /// The smallest rectangle that holds both. An empty one holds nothing.
  [[nodiscard]] Rect joined(Rect other) const {
    if (width == 0) return other;
    const int left = std::min(x, other.x), top = std::min(y, other.y);
    return {left, top, std::max(right(), other.right()) - left,
            std::max(bottom(), other.bottom()) - top};
  }
  bool operator==(const Rect&) const = default;
};

/// Borrowed pixels, interleaved. The vector kernels take uint8 alone, as grey, RGB or RGBA, and may
/// read up to Scratch::kSlack bytes past the last pixel: the memory behind a view has that slack.
struct View {
  uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  int channels = 0;
  ptrdiff_t stride = 0;
  DType dtype = kUInt8;

  [[nodiscard]] Size size() const { return {width, height}; }
  [[nodiscard]] ptrdiff_t pixel_bytes() const { return channels * ptrdiff_t(dtype.size); }
  [[nodiscard]] size_t row_bytes() const { return width * pixel_bytes(); }
  [[nodiscard]] uint8_t* row(int y) const { return data + y * stride; }
  [[nodiscard]] View part(Rect rect) const {
    return {row(rect.y) + rect.x * pixel_bytes(), rect.width, rect.height, channels, stride, dtype};
  }
};

/// An image with no gaps between its rows, at `data`.
inline View dense_view(uint8_t* data, Size size, int channels, DType dtype = kUInt8) {
  return {data, size.width, size.height, channels, ptrdiff_t(dtype.size) * channels * size.width,
          dtype};
}

/// An image with no gaps between its rows, in `scratch`.
inline View make_image(Scratch& scratch, Size size, int channels, DType dtype = kUInt8) {
  return dense_view(scratch.reserve(size.area() * channels * dtype.size), size, channels, dtype);
}

/// Takes an image some rows at a time, from the top down.
class RowSink {
 public:
  virtual void take(const View& rows) = 0;

 protected:
  ~RowSink() = default;
};

/// One thread's memory for the steps of the image path.
class Workspace {
 public:
  /// An image for a step's result. Two buffers take turns, so the previous result stays valid.
  View image(Size size, int channels, DType dtype = kUInt8) {
    turn_ ^= 1;
    return make_image(results_[turn_], size, channels, dtype);
  }
  /// Likewise, with the kind of pixels that `like` has.
  View image(Size size, const View& like) { return image(size, like.channels, like.dtype); }

  /// For use within one step.
  std::array<Scratch, 4> temporary;

 private:
  std::array<Scratch, 2> results_;
  size_t turn_ = 0;
};

}  // namespace safeio
