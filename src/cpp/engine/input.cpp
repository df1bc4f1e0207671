#include "engine/input.h"

#include <algorithm>
#include <cmath>

#include "image/codecs/codec.h"
#include "image/decoder.h"
#include "sources/sample_reader.h"

namespace safeio {
namespace {

bool is_channel_count(int64_t side) { return side == 1 || side == 3 || side == 4; }

[[noreturn]] void refuse(const Field& field, std::string cause, std::string hint) {
  throw Error(ErrorKind::Schema, std::move(cause), std::move(hint)).at({.dataset = field.name});
}

bool is_real(DType dtype) { return dtype.kind == 'u' || dtype.kind == 'i' || dtype.kind == 'f'; }

// Sources look for images in their first field alone. In another, the role says what bytes are.
bool holds_files(const Source& source, size_t field) {
  const Field& stored = source.fields()[field];
  return stored.encoded_image ||
         (field > 0 && stored.varies() && stored.shape.size() == 1 && stored.dtype == kUInt8);
}

struct ArrayForm {
  Size size;
  int channels;
  bool planar;
};

ArrayForm image_form(const Field& field, const Limits& limits, bool keep_depth) {
  constexpr int64_t kMostChannels = 512;
  std::vector<int64_t> shape = field.shape;
  if (shape.size() == 2) shape.push_back(1);
  const bool planar = shape.size() == 3 && !is_channel_count(shape[2]) &&
                      (is_channel_count(shape[0]) || (shape[0] < shape[1] && shape[1] == shape[2]));
  if (planar) std::rotate(shape.begin(), shape.begin() + 1, shape.end());
  const bool deep = !field.varies() && shape.size() == 3 && is_real(field.dtype) &&
                    field.dtype.size <= 8 && shape[2] >= 1 && shape[2] <= kMostChannels;
  if (!deep || !(keep_depth || (field.dtype == kUInt8 && is_channel_count(shape[2])))) {
    refuse(field,
           cat("the transforms take ", quote(field.name),
               " for the image, but it holds no images: ", "that takes encoded images, or ",
               keep_depth ? "real numbers" : "uint8",
               " of the shape (H, W), (H, W, C) or (C, H, W), with ",
               keep_depth ? "up to 512" : "1, 3 or 4", " channels"),
           cat(deep ? "if they are images, pass keep_depth=True and channels=None; otherwise " : "",
               "name the image's field in roles, or leave out transforms and dtype"));
  }
  return {claimed_size("array", shape[1], shape[0], limits), static_cast<int>(shape[2]), planar};
}

void describe_mask(const Field& field, const Limits& limits, Input& input) {
  std::vector<int64_t> shape = field.shape;
  if (shape.size() == 3 && shape[2] == 1) shape.pop_back();
  input.first_axis = shape.size() == 3 && shape[0] == 1 ? 1 : 0;
  if (input.first_axis == 1) shape.erase(shape.begin());
  if (shape.size() != 2 || field.varies() || field.dtype.kind == 'c' || field.dtype.size > 8) {
    refuse(field,
           cat(quote(field.name), " holds no masks: that takes encoded images, or real numbers of ",
               "the shape (H, W), with or without an axis of one channel"),
           "store one label a pixel, or leave the field out of roles");
  }
  input.size = claimed_size("array", shape[1], shape[0], limits);
}

void describe_volume(const Field& field, Input& input) {
  const std::vector<int64_t>& shape = field.shape;
  const bool numbers =
      is_real(field.dtype) || (field.dtype.kind == 'b' && input.role != Role::Volume);
  if (shape.size() < 3 || shape.size() > 4 || !numbers || field.dtype.size > 8 ||
      field.unit_bytes() == 0 || std::ranges::max(shape) > 1 << 28) {
    refuse(field,
           cat(quote(field.name), " holds no volumes: that takes real numbers of the shape ",
               "(D, H, W), (C, D, H, W) or (D, H, W, C)"),
           "store them so, or leave the field out of roles");
  }
  input.planar = shape.size() == 4 && !field.varies() && (shape[0] <= 4 || shape[3] > 4);
  input.first_axis = input.planar ? 1 : 0;
  input.channels = shape.size() == 3 ? 1 : static_cast<int>(shape[input.planar ? 0 : 3]);
  if (input.type.dtype.kind == 'b') input.type.dtype = kUInt8;
}

void describe_per_box(const Field& field, Input& input) {
  if (field.shape.empty() || field.unit_bytes() == 0) {
    refuse(field, cat(quote(field.name), " has no row for each box: that takes the shape (N, ...)"),
           "leave the field out of roles");
  }
  input.point_shape.assign(field.shape.begin() + 1, field.shape.end());
}

void describe_points(const Field& field, Input& input) {
  const std::vector<int64_t>& shape = field.shape;
  const bool boxes = input.role == Role::Boxes;
  // HDF5's sequences of varying length have one axis, so boxes may come as one run of numbers.
  const bool fits =
      boxes ? (shape.size() == 2 && shape[1] == 4) ||
                  (shape.size() == 1 && (field.varies() || shape[0] == 4))
            : (shape.size() == 2 || shape.size() == 3) && (shape.back() == 2 || shape.back() == 3);
  if (!fits || !is_real(field.dtype) || field.dtype == kFloat16 || field.dtype.size > 8) {
    refuse(field,
           cat(quote(field.name), " holds no ", boxes ? "boxes" : "keypoints",
               ": that takes whole numbers, float32 or float64, of the shape ",
               boxes ? "(N, 4)" : "(N, K, 2), or (N, K, 3) with a visibility"),
           "store them so, or leave the field out of roles");
  }
  input.point_shape = boxes ? std::vector<int64_t>{4} : std::vector(shape.begin() + 1, shape.end());
}

}  // namespace

PixelType stored_voxel_type(const Source& source, size_t field) {
  const Input input(source, {field, Role::Volume}, {});
  return {input.type.dtype, input.channels};
}

PixelType stored_pixel_type(const Source& source, size_t field, bool keep_depth) {
  const Field& stored = source.fields()[field];
  if (!holds_files(source, field))
    return {stored.dtype, image_form(stored, source.limits(), keep_depth).channels};
  constexpr size_t kEnough = 32;
  constexpr int64_t kMostTried = 1024;
  SampleReader reader(source);
  Decoder decoder(source.limits());
  std::vector<PixelType> seen;
  for (int64_t i = 0; i < std::min(source.size(), kMostTried) && seen.size() < kEnough; ++i) {
    try {
      const ImageHeader& header = decoder.open(reader.read(i).values[field].bytes, false);
      seen.push_back(keep_depth ? PixelType{header.dtype, header.bands}
                                : PixelType{kUInt8, header.channels});
    } catch (const Error& error) {
      if (!error.skippable()) throw;
    }
  }
  if (seen.empty()) return {kUInt8, 3};
  PixelType usual = commonest(seen);
  // Grey can be made RGB without loss.
  if (usual.channels == 1 && std::ranges::count(seen, PixelType{usual.dtype, 3}) > 0)
    usual.channels = 3;
  return usual;
}

Input::Input(const Source& source, const Output& output, const Recipe& recipe)
    : field(output.field),
      role(output.role),
      name(source.fields()[field].name),
      type{source.fields()[field].dtype, 1},
      encoded(has_pixels(role) && holds_files(source, field)) {
  const Field& stored = source.fields()[field];
  shape = stored.shape;
  if (role == Role::Image) type = output.pixels;
  if (type.channels == 0) type.channels = recipe.channels;
  if (encoded) return;
  if (role == Role::Image) {
    const ArrayForm form = image_form(stored, source.limits(), recipe.keep_depth);
    std::tie(size, channels, planar) = std::tie(form.size, form.channels, form.planar);
    first_axis = planar ? 1 : 0;
  }
  if (role == Role::Mask) describe_mask(stored, source.limits(), *this);
  if (role == Role::Boxes || role == Role::Keypoints) describe_points(stored, *this);
  if (role == Role::PerBox) describe_per_box(stored, *this);
  if (has_voxels(role)) describe_volume(stored, *this);
}

void Input::read_points(Bytes stored, Points& points) const {
  points.role = role;
  points.width = point_shape.back();
  points.row_size = std::max<size_t>(Field{.dtype = kUInt8, .shape = point_shape}.unit_bytes(), 1);
  std::vector<double>& numbers = points.numbers;
  numbers.resize(stored.size() / type.dtype.size);
  load_values(stored.data(), type.dtype, numbers.size(), numbers.data());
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
