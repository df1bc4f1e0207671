#pragma once

#include <optional>

#include "sources/hdf5/library_reader.h"
#include "storage/file_set.h"

namespace safeio::hdf5 {

/// One thread's means of reading.
class Workbench {
 public:
  Workbench(const FileSet& files, LibraryReader& reader) : library(reader), files_(files) {}

  /// A file to read from. What is read counts only after `verify`.
  const File& file(size_t number);

  /// Throws if the file that was last asked for has changed, and lets go of it.
  void verify();

  LibraryReader& library;
  Unfilter unfilter;
  Scratch stored, tile;

 private:
  const FileSet& files_;
  std::shared_ptr<const File> file_;
  size_t number_ = 0;
};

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
  /// `axes` lists the stored axes as they are to be delivered, the axis of the rows first. Numbers
  /// of another type than `dtype` are converted. The caller is in a Session.
  Part(const std::string& path, hid_t id, const std::string& name, std::vector<size_t> axes,
       DType dtype, const Limits& limits);

  /// Makes contiguous rows `banded`, so that they are kept.
  void read_in_bands();

  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  [[nodiscard]] uint64_t rows() const { return dataset_.header.shape[axes_[0]]; }
  [[nodiscard]] const Dims& row_shape() const { return row_shape_; }
  [[nodiscard]] uint64_t row_bytes() const { return row_bytes_; }

  /// Whether a row costs about as much to read as its whole band, which is then worth keeping.
  [[nodiscard]] bool banded() const { return !row_by_row_ && band_rows() > 1; }
  [[nodiscard]] uint64_t band_rows() const { return std::min<uint64_t>(tile_[axes_[0]], rows()); }
  [[nodiscard]] uint64_t tiles_across() const { return tiles_across_; }

  /// Reads any rows of fixed size.
  void read(Rows rows, uint8_t* into, Workbench& bench) const;

  /// Reads one tile's share of some rows of one band. `into` is where the first row starts.
  void read_tile(Rows rows, uint64_t tile, uint8_t* into, Workbench& bench) const;

  /// Reads a row of varying length.
  Bytes read_sequence(uint64_t row, Scratch& memory, Workbench& bench) const;

  /// Has the bytes of some rows of one band fetched.
  void will_need(Rows rows, Workbench& bench) const;

 private:
  void choose_method(hid_t id);
  void use_chunks(hid_t id);
  void use_runs(hid_t id);
  [[nodiscard]] bool rows_are_runs() const;
  [[nodiscard]] Box box_of(Rows rows, uint64_t tile) const;
  void read_box(const Box& box, uint8_t* into, Workbench& bench) const;
  /// With no `into`, these two only have the bytes fetched.
  void read_runs(const Box& box, const Dims& shape, uint64_t offset, uint8_t* into,
                 Workbench& bench) const;
  void read_stored(uint64_t offset, uint8_t* into, uint64_t count, Workbench& bench) const;
  void rehearse(const Box& box, Workbench& bench) const;
  bool read_chunk(const Box& box, uint8_t* into, Workbench& bench) const;
  void deliver(const Box& box, const Dims& extent, const uint8_t* from, uint8_t* to) const;
  [[nodiscard]] bool lands_whole(const Dims& count) const;
  [[noreturn]] void blame(Error& error, const Box& box, Workbench& bench) const;

  Dataset dataset_;
  std::vector<size_t> axes_;
  Dims row_shape_;
  uint64_t row_bytes_ = 0;
  Dims steps_;  ///< For each stored axis, the bytes between its elements once delivered.
  Dims tile_;
  uint64_t tiles_across_ = 1;

  std::optional<uint64_t> offset_;  ///< Of contiguous or external data that needs no HDF5.
  bool own_chunks_ = false;         ///< Whether chunks are decoded without HDF5.
  bool raw_edges_ = false;          ///< Whether chunks that stick out were stored unfiltered.
  bool row_by_row_ = false;
  bool verbatim_ = false;  ///< Whether rows lie in the file, back to back, as they are delivered.
  ChunkTable table_;
};

}  // namespace safeio::hdf5
