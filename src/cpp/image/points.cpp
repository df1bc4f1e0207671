#include "image/points.h"

#include <algorithm>

namespace safeio {

void Points::keep_rows(const std::vector<bool>& keep) {
  size_t kept = 0;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (keep[i / row_size]) numbers[kept++] = numbers[i];
  }
  numbers.resize(kept);
}

void Points::write(BoxFormat format, float* into) const {
  std::ranges::copy(numbers, into);
  if (role != Role::Boxes || format == BoxFormat::Corners) return;
  for (size_t box = 0; box < numbers.size(); box += 4) {
    for (const size_t i : {box, box + 1}) {
      into[i + 2] = static_cast<float>(numbers[i + 2] - numbers[i]);
      if (format == BoxFormat::CentreAndSize)
        into[i] = static_cast<float>((numbers[i] + numbers[i + 2]) / 2);
    }
  }
}

void Points::move(const PointMap& map, Size size) {
  for (size_t i = 0; i < numbers.size(); i += width) {
    double* at = &numbers[i];
    if (role == Role::Keypoints) {
      const auto [x, y] = map(at[0], at[1]);
      at[0] = x + map.keypoint_shift[0];
      at[1] = y + map.keypoint_shift[1];
      continue;
    }
    const auto a = map(at[0], at[1]), b = map(at[2], at[1]);
    const auto c = map(at[0], at[3]), d = map(at[2], at[3]);
    for (const size_t axis : {0, 1}) {
      const double side = axis == 0 ? size.width : size.height;
      const auto [least, most] = std::minmax({a[axis], b[axis], c[axis], d[axis]});
      at[axis] = std::clamp(least, 0.0, side);
      at[axis + 2] = std::clamp(most, 0.0, side);
    }
  }
}

}  // namespace safeio
