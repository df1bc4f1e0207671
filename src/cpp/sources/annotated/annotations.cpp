#include "sources/annotated/annotations.h"

#include <libdeflate.h>

#include <algorithm>

#include "io/decimal.h"

namespace safeio::annotated {

Annotations::Part Annotations::keep(std::string_view words) {
  text += words;
  return {text.size() - words.size(), words.size()};
}

Annotations::Image& Annotations::add_image(std::string_view name, std::string_view key,
                                           std::string_view file) {
  const Part kept = keep(name);
  return images.emplace_back(Image{.name = kept,
                                   .key = key == name ? kept : keep(key),
                                   .file = keep(file),
                                   .objects = {objects.size(), 0}});
}

void Annotations::add_object(const Object& object) {
  objects.push_back(object);
  ++images.back().objects.size;
}

void Annotations::add_damage(Damage what) { damage.emplace(size() - 1, std::move(what)); }

void Annotations::add_polygon(Object& object, std::span<const double> corners) {
  if (object.form == Shape::None) object.shape.start = shapes.size();
  object.form = Shape::Polygons;
  object.shape.size += 1 + corners.size();
  shapes.push_back(static_cast<int32_t>(corners.size()));
  const double grid = in_fractions() ? kFractionGrid : kPixelGrid;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): pycocotools rounds negative numbers so.
  for (const double value : corners) shapes.push_back(static_cast<int32_t>(grid * value + 0.5));
}

std::string Annotations::name_of(const Object& object) const {
  if (dialect == Dialect::Yolo) return cat("the object in line ", object.number);
  if (dialect == Dialect::Voc) return cat("object ", object.number);
  return object.has_id ? cat("annotation ", object.number)
                       : cat("annotations[", object.number, "]");
}

Key Annotations::key_of(const Image& image) const {
  int64_t number = 0;
  if (numeric_keys && parse_integer(text_of(image.key), number)) return number;
  return std::string(text_of(image.key));
}

Location Annotations::locate(int64_t position) const {
  const Image& image = images[position];
  return {.path = image.file.size > 0 ? std::string(text_of(image.file)) : path,
          .record = position,
          .key = key_of(image)};
}

uint32_t Annotations::checksum() const {
  uint32_t sum = 0;
  const auto add = [&](const auto& values) {
    if (!values.empty())
      sum = libdeflate_crc32(sum, values.data(), values.size() * sizeof values[0]);
  };
  add(text);
  add(images);
  add(shapes);
  add(keypoints);
  for (const Object& object : objects) {
    add(object.box);
    add(std::array{object.category, int32_t{object.flag}});
  }
  return sum;
}

void enclose(std::array<float, 4>& box, std::span<const double> corners) {
  for (size_t i = 0; i < corners.size(); ++i) {
    box[i % 2] = std::min(box[i % 2], static_cast<float>(corners[i]));
    box[i % 2 + 2] = std::max(box[i % 2 + 2], static_cast<float>(corners[i]));
  }
}

}  // namespace safeio::annotated
