#include "engine/mixing.h"

#include <algorithm>
#include <array>

#include "image/steps/sampling.h"

namespace safeio {
namespace {

/// Rows of one column.
struct Ring {
  uint8_t* first;
  size_t rows, row_bytes;

  [[nodiscard]] uint8_t* at(size_t row, size_t offset) const {
    return first + row * row_bytes + offset;
  }
};

// A piece of all the rows at a time, so that each byte comes from memory once.
constexpr size_t kPiece = 4096;

void blend(const Ring& ring, DType dtype, double keep) {
  const auto own = static_cast<float>(keep), other = static_cast<float>(1 - keep);
  std::array<float, kPiece> before, converted;
  for (size_t offset = 0; offset < ring.row_bytes; offset += kPiece * dtype.size) {
    const size_t count = std::min(kPiece, (ring.row_bytes - offset) / dtype.size);
    load_values(ring.at(ring.rows - 1, offset), dtype, count, before.data());
    for (size_t row = 0; row < ring.rows; ++row) {
      uint8_t* piece = ring.at(row, offset);
      float* values = dtype == kFloat32 ? reinterpret_cast<float*>(piece) : converted.data();
      if (dtype != kFloat32) load_values(piece, dtype, count, values);
      for (size_t i = 0; i < count; ++i) {
        const float value = values[i];
        values[i] = before[i] * other + value * own;
        before[i] = value;
      }
      if (dtype != kFloat32) store_values(values, count, dtype, piece);
    }
  }
}

/// Moves `bytes` from `offset` on by one row.
void pass_on(const Ring& ring, size_t offset, size_t bytes) {
  std::array<uint8_t, kPiece> last;
  for (const size_t end = offset + bytes; offset < end; offset += kPiece) {
    const size_t count = std::min(kPiece, end - offset);
    std::memcpy(last.data(), ring.at(ring.rows - 1, offset), count);
    for (size_t row = ring.rows - 1; row > 0; --row)
      std::memcpy(ring.at(row, offset), ring.at(row - 1, offset), count);
    std::memcpy(ring.at(0, offset), last.data(), count);
  }
}

void cut(const Ring& ring, Size size, Rect box, const OutputFormat& format) {
  const size_t pixel = format.channels_last ? ring.row_bytes / size.area() : format.dtype.size;
  for (size_t plane = 0; plane < ring.row_bytes; plane += size.area() * pixel) {
    for (size_t y = box.y; y < static_cast<size_t>(box.bottom()); ++y)
      pass_on(ring, plane + (y * size.width + box.x) * pixel, box.width * pixel);
  }
}

Rect draw_box(Size size, double keep, Rng& rng) {
  const auto span = [&](int length) {
    const int centre = rng.between(0, length - 1);
    const auto reach = static_cast<int>(0.5 * std::sqrt(1 - keep) * length);
    const int first = std::max(centre - reach, 0);
    return std::pair(first, std::min(centre + reach, length) - first);
  };
  const auto [x, width] = span(size.width);
  const auto [y, height] = span(size.height);
  return {x, y, width, height};
}

}  // namespace

void write_shares(const Field& field, Bytes stored, std::span<float> shares) {
  const size_t count = stored.size() / field.dtype.size;
  if (count > 1) return load_values(stored.data(), field.dtype, shares.size(), shares.data());
  double label = 0;
  load_values(stored.data(), field.dtype, 1, &label);
  if (!(label >= 0 && label < static_cast<double>(shares.size())) || label != std::floor(label)) {
    throw Error(
        ErrorKind::Schema,
        cat("the label is ", label, ", but mixing takes the classes 0 to ", shares.size() - 1),
        "correct num_classes, or the label")
        .at({.dataset = field.name});
  }
  std::ranges::fill(shares, 0);
  shares[static_cast<size_t>(label)] = 1;
}

void mix_rows(const Pipeline& pipeline, BatchDraft& draft, size_t rows, Rng rng) {
  const Recipe& recipe = *pipeline.recipe();
  const size_t choice = steps::draw_weighted(recipe.mixing->weights, rng);
  const Mixing::Kind kind = recipe.mixing->kinds[choice];
  if (rows < 2 || kind == Mixing::Kind::None) return;
  const double alpha = recipe.mixing->alphas[choice];
  double keep = steps::draw_beta(alpha, alpha, rng);
  const Size size = *pipeline.size_of(recipe.outputs[0].branch).size;
  std::optional<Rect> box;
  if (kind == Mixing::Kind::CutMix) {
    box = draw_box(size, keep, rng);
    keep = 1 - static_cast<double>(box->size().area()) / static_cast<double>(size.area());
  }
  for (size_t i = 0; i < pipeline.columns().size(); ++i) {
    const ColumnSpec& column = pipeline.columns()[i];
    const Ring ring{draft.place(i, 0), rows, column.form.unit_bytes()};
    if (column.output && box) {
      cut(ring, size, *box, recipe.outputs[*column.output].format);
    } else if (column.output || column.shares) {
      blend(ring, column.form.dtype, keep);
    }
  }
}

}  // namespace safeio
