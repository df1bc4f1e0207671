#pragma once

#include <algorithm>
#include <vector>

#include "sources/hdf5/dataset.h"
#include "sources/hdf5/element.h"
#include "sources/source.h"

namespace safeio::hdf5 {

/// Tiles of our own choosing fit the processor's cache.
inline constexpr uint64_t kTileBytes = 256 << 10;

/// A run of rows.
struct Rows {
  uint64_t first = 0, count = 0;
};

/// One dataset as a sequence of rows, each in C order and native bytes.
///
/// It is cut into tiles, which are its chunks if it has any. The tiles that hold the same rows make
/// a band.
class Part {
 public:
  /// `dataset` is prepared. `axes` lists its axes as they are to be delivered, that of the rows
  /// first.
  Part(Dataset dataset, Element element, std::vector<size_t> axes, const Limits& limits);

  [[nodiscard]] bool is_verbatim() const { return verbatim_; }
  /// Makes such contiguous rows `banded`, so that they are kept.
  void read_in_bands();

  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  [[nodiscard]] uint64_t rows() const { return dataset_.shape()[axes_[0]]; }
  [[nodiscard]] uint64_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] uint64_t element_bytes() const { return element_.bytes(); }

  /// Whether a row costs about as much to read as its whole band, which is then worth keeping.
  [[nodiscard]] bool banded() const { return !row_by_row_ && band_rows() > 1; }
  [[nodiscard]] uint64_t band_rows() const { return std::min<uint64_t>(tile_[axes_[0]], rows()); }
  [[nodiscard]] uint64_t tiles_across() const { return tiles_across_; }

  /// Reads any rows of fixed size.
  void read(Rows rows, uint8_t* into, Workbench& bench) const;

  /// Reads one tile's share of some rows of one band. `into` is where the first row starts.
  void read_tile(Rows rows, uint64_t tile, uint8_t* into, Workbench& bench) const;

  /// A region of a row as a box of the dataset. Its axes are those of `row_sides`.
  [[nodiscard]] Box box_of(uint64_t row, const Region& region) const;
  [[nodiscard]] uint64_t tiles_in(const Box& box) const;

  /// Reads such a box as it is delivered.
  void read_region(const Box& box, uint8_t* into, Workbench& bench) const;
  /// The same from memory that holds the whole row.
  void copy_region(Box box, const uint8_t* row, uint8_t* into) const;

  /// Reads a row that is a sequence or text. Without `memory`, it only has the bytes fetched.
  Bytes read_varying(uint64_t row, Scratch* memory, Workbench& bench) const;

  /// Has the bytes of some rows of one band fetched.
  void will_need(Rows rows, Workbench& bench) const;

 private:
  void choose_tiles();
  void cut_across();
  [[nodiscard]] bool rows_are_runs() const;
  [[nodiscard]] Box box_of(Rows rows, uint64_t tile) const;
  [[nodiscard]] Dims delivered_steps(const Dims& count) const;
  void read_box(const Box& box, const Target& target, Workbench& bench) const;
  [[noreturn]] void blame(Error& error, const Box& box, Workbench& bench) const;

  Dataset dataset_;
  Element element_;
  std::vector<size_t> axes_;
  Dims text_shape_;
  uint64_t row_bytes_ = 0;
  Dims steps_;  ///< For each stored axis, the bytes between its elements once delivered.
  Dims tile_;
  uint64_t tiles_across_ = 1;
  bool row_by_row_ = false;
  bool verbatim_ = false;  ///< Whether rows lie in the file, back to back, as they are delivered.
  bool plain_chunks_ = false;  ///< Whether that is so within each chunk.
};

/// The sides of a row, without those of its elements.
Dims row_sides(const Dataset& dataset, const std::vector<size_t>& axes);

}  // namespace safeio::hdf5
