#include "engine/input.h"

#include <algorithm>
#include <cmath>

#include "image/codecs/codec.h"

namespace safeio {
namespace {

bool is_channel_count(int64_t side) { return side == 1 || side == 3 || side == 4; }

[[noreturn]] void refuse(const Field& field, std::string cause, std::string hint) {
  throw Error(ErrorKind::Schema, std::move(cause), std::move(hint)).at({.dataset = field.name});
}

void describe_image(const Field& field, const Limits& limits, Input& input) {
  std::vector<int64_t> shape = field.shape;
  if (shape.size() == 2) shape.push_back(1);
  input.planar = shape.size() == 3 && !is_channel_count(shape[2]);
  if (input.planar) std::rotate(shape.begin(), shape.begin() + 1, shape.end());
  if (field.dtype != kUInt8 || field.varies() || shape.size() != 3 || !is_channel_count(shape[2])) {
    refuse(
        field,
        cat("the transforms take ", quote(field.name), " for the image, but it holds no images: ",
            "that takes encoded images, or uint8 of the shape (H, W), (H, W, C) or (C, H, W), ",
            "with 1, 3 or 4 channels"),
        "name the image's field in roles, or leave out transforms and dtype");
  }
  input.size = claimed_size("array", shape[1], shape[0], limits);
  input.channels = static_cast<int>(shape[2]);
}

void describe_mask(const Field& field, const Limits& limits, Input& input) {
  std::vector<int64_t> shape = field.shape;
  if (shape.size() == 3 && shape[2] == 1) shape.pop_back();
  if (shape.size() == 3 && shape[0] == 1) shape.erase(shape.begin());
  if (shape.size() != 2 || field.varies() || field.dtype.kind == 'c' || field.dtype.size > 8) {
    refuse(field,
           cat(quote(field.name), " holds no masks: that takes encoded images, or real numbers of ",
               "the shape (H, W), with or without an axis of one channel"),
           "store one label a pixel, or leave the field out of roles");
  }
  input.size = claimed_size("array", shape[1], shape[0], limits);
}

/// Calls `use(T())` with the C++ type of `dtype`, or returns false if coordinates cannot have it.
template <class Use>
bool with_type(DType dtype, const Use& use) {
  const auto attempt = [&]<class T>(T zero) {
    const char kind = std::is_floating_point_v<T> ? 'f' : (std::is_signed_v<T> ? 'i' : 'u');
    if (dtype != DType{kind, sizeof(T)}) return false;
    use(zero);
    return true;
  };
  return std::apply([&](auto... zeros) { return (attempt(zeros) || ...); },
                    std::tuple<float, double, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
                               uint32_t, uint64_t>());
}

void describe_points(const Field& field, Input& input) {
  const std::vector<int64_t>& shape = field.shape;
  const bool boxes = input.role == Role::Boxes;
  // HDF5's sequences of varying length have one axis, so boxes may come as one run of numbers.
  const bool fits =
      boxes ? (shape.size() == 2 && shape[1] == 4) ||
                  (shape.size() == 1 && (field.varies() || shape[0] == 4))
            : (shape.size() == 2 || shape.size() == 3) && (shape.back() == 2 || shape.back() == 3);
  if (!fits || !with_type(field.dtype, [](auto) {})) {
    refuse(field,
           cat(quote(field.name), " holds no ", boxes ? "boxes" : "keypoints",
               ": that takes whole numbers, float32 or float64, of the shape ",
               boxes ? "(N, 4)" : "(N, K, 2), or (N, K, 3) with a visibility"),
           "store them so, or leave the field out of roles");
  }
  input.point_shape = boxes ? std::vector<int64_t>{4} : std::vector(shape.begin() + 1, shape.end());
}

}  // namespace

Input::Input(const Source& source, size_t field, Role role)
    : field(field),
      role(role),
      name(source.fields()[field].name),
      dtype(source.fields()[field].dtype) {
  const Field& stored = source.fields()[field];
  // Sources look for images in their first field alone. In another, the role says what bytes are.
  const bool bytes = field > 0 && stored.varies() && stored.shape.size() == 1 && dtype == kUInt8;
  encoded = has_pixels(role) && (stored.encoded_image || bytes);
  if (encoded) return;
  if (role == Role::Image) describe_image(stored, source.limits(), *this);
  if (role == Role::Mask) describe_mask(stored, source.limits(), *this);
  if (!has_pixels(role)) describe_points(stored, *this);
}

void Input::read_points(Bytes stored, Points& points) const {
  points.role = role;
  points.width = point_shape.back();
  std::vector<double>& numbers = points.numbers;
  numbers.resize(stored.size() / dtype.size);
  with_type(dtype, [&]<class T>(T) {
    for (size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = static_cast<double>(load<T>(&stored[i * sizeof(T)]));
  });
  if (role != Role::Boxes) return;
  const char* hint = "a box is x1, y1, x2, y2, in pixels";
  if (numbers.size() % 4 != 0) {
    throw Error(ErrorKind::Schema, cat("the boxes have ", numbers.size(), " numbers, not 4 each"),
                hint);
  }
  for (size_t i = 0; i < numbers.size(); i += 4) {
    const double* box = &numbers[i];
    const double width = box[2] - box[0], height = box[3] - box[1];
    if (width >= 0 && height >= 0 && std::isfinite(width + height)) continue;
    throw Error(
        ErrorKind::Schema,
        cat("box ", i / 4, " is (", box[0], ", ", box[1], ", ", box[2], ", ", box[3], "), which ",
            std::isfinite(width + height) ? "ends before it starts" : "is not finite"),
        hint);
  }
}

}  // namespace safeio
