#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/bytes.h"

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
  bool operator==(const Rect&) const = default;
};

/// Borrowed 8-bit pixels, interleaved: grey, RGB or RGBA. Kernels may read up to Scratch::kSlack
/// bytes past the last pixel, so the memory behind a view must have that slack.
struct View {
  uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  int channels = 0;
  ptrdiff_t stride = 0;

  [[nodiscard]] Size size() const { return {width, height}; }
  [[nodiscard]] size_t row_bytes() const { return static_cast<size_t>(width) * channels; }
  [[nodiscard]] uint8_t* row(int y) const { return data + y * stride; }
  [[nodiscard]] View part(Rect rect) const {
    return {row(rect.y) + ptrdiff_t{rect.x} * channels, rect.width, rect.height, channels, stride};
  }
};

/// An image with no gaps between its rows, in `scratch`.
inline View make_image(Scratch& scratch, Size size, int channels) {
  return {scratch.reserve(size.area() * channels), size.width, size.height, channels,
          ptrdiff_t{size.width} * channels};
}

/// One thread's memory for the steps of the image path.
class Workspace {
 public:
  /// An image for a step's result. Two buffers take turns, so the previous result stays valid.
  View image(Size size, int channels) {
    turn_ ^= 1;
    return make_image(results_[turn_], size, channels);
  }

  /// For use within one step.
  std::array<Scratch, 4> temporary;

 private:
  std::array<Scratch, 2> results_;
  size_t turn_ = 0;
};

}  // namespace safeio
