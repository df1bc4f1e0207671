#include "sources/annotated/canvas.h"

#include <algorithm>

#include "image/orientation.h"

namespace safeio::annotated {
namespace {

constexpr auto kGrid = static_cast<int64_t>(Annotations::kPixelGrid);
constexpr int kTransposed = 5;

/// PGM is big-endian.
uint16_t swapped(uint16_t value) { return __builtin_bswap16(value); }

int64_t rounded(double value) {
  return static_cast<int64_t>(value + 0.5);  // NOLINT(bugprone-incorrect-roundings)
}

/// The first pixel whose centre is past the grid's step `at`, within 0 and `side`.
int64_t pixel_after(int64_t at, int side) {
  return std::clamp<int64_t>((at + kGrid / 2) / kGrid, 0, side);
}

}  // namespace

void Canvas::clear(Size size, bool wide, uint16_t background) {
  size_ = size;
  columns_ = make_image(painted_, {size.height, size.width}, 1, wide ? kUInt16 : kUInt8);
  fill(0, size.area(), background);
}

void Canvas::fill(size_t start, size_t count, uint16_t value) {
  if (columns_.dtype == kUInt8) {
    std::fill_n(columns_.data + start, count, static_cast<uint8_t>(value));
  } else {
    std::fill_n(reinterpret_cast<uint16_t*>(columns_.data) + start, count, swapped(value));
  }
}

void Canvas::paint(const Annotations& data, const Annotations::Object& object, uint16_t value) {
  std::span<const int32_t> shape = data.shape_of(object);
  if (object.form == Annotations::Shape::Runs) {
    for (size_t i = 2, start = 0; i < shape.size(); start += shape[i++]) {
      if (i % 2 == 1) fill(start, shape[i], value);
    }
    return;
  }
  for (; !shape.empty(); shape = shape.subspan(1 + shape[0])) {
    paint_polygon(shape.subspan(1, shape[0]), data.in_fractions(), value);
  }
}

void Canvas::paint_polygon(std::span<const int32_t> corners, bool fractions, uint16_t value) {
  const auto corner = [&](size_t i) -> Point {
    if (!fractions) return {corners[i], corners[i + 1]};
    const double scale = Annotations::kPixelGrid / Annotations::kFractionGrid;
    return {rounded(scale * size_.width * corners[i]),
            rounded(scale * size_.height * corners[i + 1])};
  };
  crossings_.clear();
  for (size_t i = 0; i < corners.size(); i += 2) {
    cross_columns(corner(i), corner((i + 2) % corners.size()));
    if (crossings_.size() > most_bytes_ / sizeof(size_t))
      throw_past_limit("a polygon's outline takes too much memory", "record_bytes", most_bytes_);
  }
  std::ranges::sort(crossings_);
  for (size_t i = 0; i + 1 < crossings_.size(); i += 2) {
    fill(crossings_[i], crossings_[i + 1] - crossings_[i], value);
  }
}

// pycocotools walks the edge a step of the grid at a time, along its longer axis, and notes where
// it passes the centre of a column. This goes straight to those places, so that an edge costs no
// more for reaching far outside the image.
void Canvas::cross_columns(Point from, Point to) {
  const int64_t across = std::abs(to.x - from.x), down = std::abs(to.y - from.y);
  const bool steep = across < down;
  if (steep ? from.y > to.y : from.x > to.x) std::swap(from, to);
  const double slope = static_cast<double>(steep ? to.x - from.x : to.y - from.y) /
                       static_cast<double>(std::max({across, down, int64_t{1}}));
  const auto other_axis = [&](int64_t step) {
    return rounded(static_cast<double>(steep ? from.x : from.y) +
                   slope * static_cast<double>(step));
  };
  const int64_t end = pixel_after(std::max(from.x, to.x), size_.width);
  for (int64_t column = pixel_after(std::min(from.x, to.x), size_.width); column < end; ++column) {
    const int64_t centre = column * kGrid + kGrid / 2;
    int64_t y = 0;
    if (steep) {
      const auto before = [&](int64_t step) { return (other_axis(step) <= centre) == (slope > 0); };
      int64_t low = 0;
      for (int64_t high = down; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        (before(middle) ? low : high) = middle;
      }
      y = from.y + low;
    } else {
      y = std::min(other_axis(centre - from.x), other_axis(centre + 1 - from.x));
    }
    crossings_.push_back(column * size_.height + pixel_after(y, size_.height));
  }
}

uint8_t* Canvas::start_file(Size size, bool wide) {
  const std::string head = "P5 " + std::to_string(size.width) + " " + std::to_string(size.height) +
                           (wide ? " 65535\n" : " 255\n");
  const size_t bytes = head.size() + size.area() * (wide ? 2 : 1);
  uint8_t* start = stored_.reserve(bytes);
  file_ = {start, bytes};
  return std::ranges::copy(head, start).out;
}

Bytes Canvas::finish() {
  const View rows = Orientation(kTransposed).apply(columns_, turned_);
  uint8_t* out = start_file(size_, rows.dtype != kUInt8);
  for (int y = 0; y < rows.height; ++y) out = std::copy_n(rows.row(y), rows.row_bytes(), out);
  return file_;
}

Bytes Canvas::renumbered(const View& mask, std::span<const uint16_t> table, bool wide) {
  wide |= mask.dtype != kUInt8;
  uint8_t* out = start_file(mask.size(), wide);
  for (int y = 0; y < mask.height; ++y) {
    const uint8_t* row = mask.row(y);
    for (size_t x = 0; x < static_cast<size_t>(mask.width); ++x) {
      uint16_t value = mask.dtype == kUInt8 ? row[x] : load<uint16_t>(row + 2 * x);
      if (value < table.size()) value = table[value];
      if (wide) *out++ = static_cast<uint8_t>(value >> 8);
      *out++ = static_cast<uint8_t>(value);
    }
  }
  return file_;
}

}  // namespace safeio::annotated
