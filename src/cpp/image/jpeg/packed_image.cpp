#include "image/jpeg/packed_image.h"

#include "image/jpeg/blocks.h"
#include "image/jpeg/packed_blocks.h"
#include "image/kernels/align.h"

namespace safeio::jpeg {

void ImagePacker::start(const Grid& grid, int planes) {
  grid_ = grid;
  planes_ = planes;
  row_values_ = row_values(size_t(grid.mcus.width) * grid.sampling.width);
  const size_t values = row_values_ * planes * grid.sampling.height;
  blocks_ = align_to_line(blocks_memory_.reserve<int16_t>(values));
  std::fill_n(blocks_, values, 0);
  packed_.assign(sizeof(uint64_t) * (grid.mcus.height + 2), 0);
  put(1, packed_.size());
}

int16_t* ImagePacker::blocks(int component, int row) const {
  if (component >= planes_) return nullptr;
  return blocks_ + (component * grid_.sampling.height + row) * row_values_;
}

void ImagePacker::take_row(int mcu_row) {
  for (int plane = 0; plane < planes_; ++plane) {
    const Size each = grid_.blocks(plane);
    for (int row = 0; row < each.height; ++row)
      pack_blocks(blocks(plane, row), size_t(grid_.mcus.width) * each.width, packed_, scratch_);
  }
  put(mcu_row + 2, packed_.size());
}

Bytes ImagePacker::finish(uint64_t leftover) {
  put(0, leftover);
  const size_t size = packed_.size();
  packed_.resize(size + Scratch::kSlack);
  return {packed_.data(), size};
}

void ImagePacker::put(size_t word, uint64_t value) {
  std::memcpy(&packed_[word * sizeof value], &value, sizeof value);
}

std::optional<uint64_t> ImageUnpacker::unpack(const PackedReader& read, const Grid& grid,
                                              int planes, BlockSink& sink) {
  const Rect window = sink.window();
  const std::optional<Bytes> head = read(0, sizeof(uint64_t) * (window.bottom() + 2));
  if (!head) return std::nullopt;
  const auto leftover = load<uint64_t>(head->data());
  starts_.resize(window.bottom() + 1);
  std::memcpy(starts_.data(), head->data() + sizeof leftover, head->size() - sizeof leftover);
  if (!std::ranges::is_sorted(starts_)) return std::nullopt;

  // So much at a time is still in the processor's cache when it is expanded.
  constexpr uint64_t kBytesARead = 128 << 10;
  for (int mcu_row = window.y; mcu_row < window.bottom();) {
    const uint64_t start = starts_[mcu_row];
    int end = mcu_row + 1;
    while (end < window.bottom() && starts_[end] - start < kBytesARead) ++end;
    std::optional<Bytes> rows = read(start, starts_[end] - start);
    if (!rows) return std::nullopt;
    for (; mcu_row < end; ++mcu_row) {
      for (int plane = 0; plane < planes; ++plane) {
        const size_t across = grid.blocks(plane).width;
        for (int row = 0; row < grid.blocks(plane).height; ++row) {
          if (!unpack_blocks(*rows, across * grid.mcus.width, across * window.x,
                             across * window.width, sink.blocks(plane, row), scratch_)) {
            return std::nullopt;
          }
        }
      }
      sink.take_row(mcu_row);
    }
  }
  return leftover;
}

}  // namespace safeio::jpeg
