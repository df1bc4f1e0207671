#pragma once

#include <array>
#include <vector>

#include "image/role.h"
#include "image/view.h"

namespace safeio {

/// Where a geometric step takes each place of its input. Coordinates are edges, so the first pixel
/// reaches from (0, 0) to (1, 1).
struct PointMap {
  std::array<double, 6> matrix{1, 0, 0, 0, 1, 0};  ///< Two rows of three.
  /// Added for keypoints. torchvision flips them as pixels' numbers, to W - 1 - x.
  std::array<double, 2> keypoint_shift{};
  std::array<double, 2> perspective{};  ///< Places are divided by these times x and y, plus 1.

  static PointMap shift(double x, double y) { return {{1, 0, x, 0, 1, y}}; }
  static PointMap stretch(Size from, Size to) {
    return {{1.0 * to.width / from.width, 0, 0, 0, 1.0 * to.height / from.height, 0}};
  }
  static PointMap transpose() { return {{0, 1, 0, 1, 0, 0}}; }
  static PointMap mirror(Size size) { return {{-1, 0, 1.0 * size.width, 0, 1, 0}, {-1, 0}}; }
  static PointMap upend(Size size) { return {{1, 0, 0, 0, -1, 1.0 * size.height}, {0, -1}}; }

  [[nodiscard]] std::array<double, 2> operator()(double x, double y) const {
    const double depth = perspective[0] * x + perspective[1] * y + 1;
    return {(matrix[0] * x + matrix[1] * y + matrix[2]) / depth,
            (matrix[3] * x + matrix[4] * y + matrix[5]) / depth};
  }
};

enum class BoxFormat { Corners, CornerAndSize, CentreAndSize };

/// The boxes or the keypoints of one field, where the steps so far have taken them.
struct Points {
  Role role = Role::Boxes;
  size_t width = 4;     ///< The numbers of a box or a keypoint.
  size_t row_size = 4;  ///< Those of one object.
  std::vector<double> numbers;

  [[nodiscard]] size_t rows() const { return numbers.size() / row_size; }

  /// Removes the rows for which `keep` is false.
  void keep_rows(const std::vector<bool>& keep);

  /// Writes float32, with boxes in `format`.
  void write(BoxFormat format, float* into) const;

  /// A box becomes the upright hull of its corners, within an image of `size`.
  void move(const PointMap& map, Size size);
};

}  // namespace safeio
