#pragma once

#include <functional>

#include "image/jpeg/grid.h"

// All the coefficients of a JPEG, packed so that any rows can be read alone:
//
//   uint64   the bytes that were left over after the JPEG's blocks
//   uint64   where each row of MCUs starts, and where the last one ends
//   ...      for each row of MCUs, each plane's rows of blocks (packed_blocks.h)
//
// The size, the sampling and the quantisers are not repeated: the JPEG's own header gives them.
namespace safeio::jpeg {

inline constexpr int kPackedVersion = 1;

class ImagePacker final : public BlockSink {
 public:
  void start(const Grid& grid, int planes);

  [[nodiscard]] Rect window() const override { return Rect::whole(grid_.mcus); }
  [[nodiscard]] int16_t* blocks(int component, int row) const override;
  void take_row(int mcu_row) override;

  /// The packed image, with a Scratch's slack. It is valid until the next `start`.
  Bytes finish(uint64_t leftover);

 private:
  void put(size_t word, uint64_t value);

  Grid grid_;
  int planes_ = 0;
  size_t row_values_ = 0;
  int16_t* blocks_ = nullptr;
  Scratch blocks_memory_, scratch_;
  std::vector<uint8_t> packed_;
};

/// Gives a range of a packed image, with a Scratch's slack and valid until the next call, or
/// nothing.
using PackedReader = std::function<std::optional<Bytes>(uint64_t offset, size_t count)>;

class ImageUnpacker {
 public:
  /// Feeds `sink`, from the rows of its window alone, and returns the count of leftover bytes.
  /// Nothing if they cannot be read or are not well formed.
  std::optional<uint64_t> unpack(const PackedReader& read, const Grid& grid, int planes,
                                 BlockSink& sink);

 private:
  std::vector<uint64_t> starts_;
  Scratch scratch_;
};

}  // namespace safeio::jpeg
