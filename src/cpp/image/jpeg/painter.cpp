#include "image/jpeg/painter.h"

#include "image/jpeg/blocks.h"
#include "image/jpeg/idct.h"
#include "image/jpeg/ycc.h"
#include "image/kernels/align.h"

namespace safeio::jpeg {
namespace {

/// Room for whole vectors at the end of a row.
constexpr ptrdiff_t kSpareColumns = 128;

void read_quantiser(Bytes stored, std::array<int16_t, 64>& quantiser) {
  for (size_t i = 0; i < 64; ++i) {
    quantiser[kFromZigzag[i]] =
        static_cast<int16_t>(stored.size() == 64 ? stored[i] : load_be16(&stored[2 * i]));
  }
}

}  // namespace

void Painter::start(const Frame& frame, Size sampling, Rect rect, int channels, int reduction,
                    Scratch& pixels) {
  plane_count_ = planes_for(frame, channels);
  const int side = 8 / reduction;
  mcu_ = {side * sampling.width, side * sampling.height};
  // When the image shrinks, chroma shrinks less, and needs no upsampling.
  halved_across_ = plane_count_ > 1 && mcu_.width > 8;
  halved_down_ = plane_count_ > 1 && mcu_.height > 8;
  const Size size = frame.header.size;
  chroma_ = {(size.width + 1) / 2, (size.height + 1) / 2};

  // Upsampling looks one pixel past the rectangle.
  const auto span = [](int begin, int end, bool margin, int length, int mcu) {
    const int first = (margin ? std::max(begin - 1, 0) : begin) / mcu;
    return std::pair(first, (margin ? std::min(end, length - 1) : end - 1) / mcu + 1 - first);
  };
  const auto [x, width] = span(rect.x, rect.right(), halved_across_, size.width, mcu_.width);
  const auto [y, height] = span(rect.y, rect.bottom(), halved_down_, size.height, mcu_.height);
  window_ = {x, y, width, height};
  rect_ = rect;
  next_row_ = rect.y;
  out_ = make_image(pixels, rect.size(), channels);

  size_t values = 0, bytes = 0;
  for (int i = 0; i < plane_count_; ++i) {
    Plane& plane = planes_[i];
    read_quantiser(frame.quantisers[frame.components[i].quantiser], plane.quantiser);
    plane.blocks = i == 0 ? sampling : Size{1, 1};
    plane.block_size =
        i == 0 ? Size{side, side} : Size{std::min(mcu_.width, 8), std::min(mcu_.height, 8)};
    plane.row_values = row_values(size_t(width) * plane.blocks.width);
    plane.stride = (ptrdiff_t{width} * mcu_.width + kSpareColumns) / 64 * 64;
    values += plane.row_values * plane.blocks.height;
    bytes += 2 * plane.stride * mcu_.height;
  }
  int16_t* coefficients = align_to_line(coefficients_.reserve<int16_t>(values));
  std::fill_n(coefficients, values, 0);
  uint8_t* samples = align_to_line(samples_.reserve(bytes + 2 * planes_[0].stride));
  for (int i = 0; i < plane_count_; ++i) {
    Plane& plane = planes_[i];
    plane.coefficients = coefficients;
    plane.samples = samples;
    coefficients += plane.row_values * plane.blocks.height;
    samples += 2 * plane.stride * mcu_.height;
  }
  upsampled_ = samples;
  sums_ = sums_scratch_.reserve<int16_t>(planes_[0].stride);
}

int16_t* Painter::blocks(int component, int row) const {
  if (component >= plane_count_) return nullptr;
  return planes_[component].coefficients + row * planes_[component].row_values;
}

size_t Painter::last_needed(int component) const {
  const Size size = planes_[component].block_size;
  const int side = std::max(size.width, size.height);
  // The bottom right of the lowest side by side frequencies; higher ones would only alias.
  return side == 8 ? 63 : 2 * side * (side - 1);
}

void Painter::take_row(int mcu_row) {
  for (int i = 0; i < plane_count_; ++i) {
    const Plane& plane = planes_[i];
    for (int row = 0; row < plane.blocks.height; ++row) {
      inverse_dct(blocks(i, row), size_t(window_.width) * plane.blocks.width,
                  plane.quantiser.data(), plane.block_size,
                  plane.row((mcu_row * plane.blocks.height + row) * plane.block_size.height),
                  plane.stride);
    }
  }
  // Where chroma is halved down, a row of MCUs' last pixel row waits for the next one's chroma.
  const bool waits = halved_down_ && mcu_row + 1 < window_.bottom();
  const int end = std::min((mcu_row + 1) * mcu_.height - (waits ? 1 : 0), rect_.bottom());
  const int left = rect_.x - window_.x * mcu_.width;
  for (; next_row_ < end; ++next_row_) {
    const uint8_t* luma = planes_[0].row(next_row_) + left;
    uint8_t* to = out_.row(next_row_ - rect_.y);
    if (out_.channels == 1) {
      std::memcpy(to, luma, out_.width);
    } else if (plane_count_ == 1) {
      convert_row(luma, nullptr, nullptr, out_.width, out_.channels, to);
    } else {
      convert_row(luma, chroma_row(1, next_row_) + left, chroma_row(2, next_row_) + left,
                  out_.width, out_.channels, to);
    }
  }
}

const uint8_t* Painter::chroma_row(int plane, int y) {
  const Plane& chroma = planes_[plane];
  if (!halved_across_) return chroma.row(y);
  const int farther = std::clamp(y / 2 + (y % 2 == 0 ? -1 : 1), 0, chroma_.height - 1);
  const int count = std::min(8 * window_.right(), chroma_.width) - 8 * window_.x;
  uint8_t* out = upsampled_ + (plane - 1) * chroma.stride;
  upsample_row(chroma.row(halved_down_ ? y / 2 : y), halved_down_ ? chroma.row(farther) : nullptr,
               count, sums_, out);
  return out;
}

}  // namespace safeio::jpeg
