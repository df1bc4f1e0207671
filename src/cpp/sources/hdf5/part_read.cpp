// Reading the rows of a Part.

#include <algorithm>
#include <array>

#include "sources/hdf5/part.h"
#include "sources/hdf5/strided_copy.h"
#include "storage/fetched.h"

namespace safeio::hdf5 {
namespace {

/// The bytes between the elements of each axis, in C order.
Dims steps_of(const Dims& shape, uint64_t element_bytes) {
  Dims steps(shape.size());
  for (size_t i = shape.size(); i-- > 0; element_bytes *= shape[i]) steps[i] = element_bytes;
  return steps;
}

void check_inside(const ChunkPlace& place, uint64_t file_size) {
  if (place.offset > file_size || place.size > file_size - place.offset)
    throw Error(ErrorKind::Format, "it lies outside the file");
}

}  // namespace

Box Part::box_of(Rows rows, uint64_t tile) const {
  const Dims& shape = dataset_.header.shape;
  Box box{Dims(shape.size()), Dims(shape.size())};
  for (size_t i = shape.size(); i-- > 0;) {
    if (i == axes_[0]) continue;
    const uint64_t across = (shape[i] - 1) / tile_[i] + 1;
    box.start[i] = tile % across * tile_[i];
    box.count[i] = std::min(tile_[i], shape[i] - box.start[i]);
    tile /= across;
  }
  box.start[axes_[0]] = rows.first;
  box.count[axes_[0]] = rows.count;
  return box;
}

/// Whether a box of these sides is delivered as one run of bytes, in the order that it is stored.
bool Part::lands_whole(const Dims& count) const {
  uint64_t step = dataset_.header.element.bytes();
  for (size_t i = count.size(); i-- > 0; step *= count[i]) {
    if (count[i] > 1 && steps_[i] != step) return false;
  }
  return true;
}

void Part::read(Rows rows, uint8_t* into, Workbench& bench) const {
  if (verbatim_) {
    const std::span bytes(into, rows.count * row_bytes_);
    read_stored(*offset_ + rows.first * row_bytes_, into, bytes.size(), bench);
    dataset_.header.element.finish(bytes);
    return;
  }
  while (rows.count > 0 && row_bytes_ > 0) {
    const uint64_t count = std::min(rows.count, band_rows() - rows.first % band_rows());
    for (uint64_t tile = 0; tile < tiles_across_; ++tile)
      read_tile({rows.first, count}, tile, into, bench);
    rows = {rows.first + count, rows.count - count};
    into += count * row_bytes_;
  }
}

void Part::read_tile(Rows rows, uint64_t tile, uint8_t* into, Workbench& bench) const {
  const Box box = box_of(rows, tile);
  for (size_t i = 0; i < steps_.size(); ++i) into += i == axes_[0] ? 0 : box.start[i] * steps_[i];
  try {
    if (own_chunks_ && !row_by_row_ && read_chunk(box, into, bench)) return;
    const Element& element = dataset_.header.element;
    const uint64_t bytes = volume(box.count, element.bytes());
    uint8_t* dense = lands_whole(box.count) ? into : bench.tile.reserve(bytes);
    read_box(box, dense, bench);
    element.finish({dense, bytes});
    if (dense != into) deliver(box, box.count, dense, into);
  } catch (Error& error) {
    blame(error, box, bench);
  }
}

/// Reads a box in C order.
void Part::read_box(const Box& box, uint8_t* into, Workbench& bench) const {
  const Header& header = dataset_.header;
  if (offset_) return read_runs(box, header.shape, *offset_, into, bench);
  if (row_by_row_ && !table_.empty()) {
    const ChunkPlace& place = table_.find(box.start.data());
    if (place.size == volume(tile_, header.element.bytes())) {
      check_inside(place, dataset_.file_size);
      Box inside = box;
      inside.start[axes_[0]] %= tile_[axes_[0]];
      return read_runs(inside, tile_, place.offset, into, bench);
    }
  }
  bench.library.read(dataset_, box, {into, volume(box.count, header.element.bytes())});
}

/// Reads a box of the array of `shape` that is stored at `offset`.
void Part::read_runs(const Box& box, const Dims& shape, uint64_t offset, uint8_t* into,
                     Workbench& bench) const {
  const Dims steps = steps_of(shape, dataset_.header.element.bytes());
  size_t cut = shape.size() - 1;  // The box is whole along all later axes.
  while (cut > 0 && box.count[cut] == shape[cut]) --cut;
  const uint64_t run = box.count[cut] * steps[cut];
  for (size_t i = 0; i <= cut; ++i) offset += box.start[i] * steps[i];
  std::array<uint64_t, H5S_MAX_RANK> index{};
  for (;; into = into != nullptr ? into + run : nullptr) {
    read_stored(offset, into, run, bench);
    size_t axis = cut;
    for (; axis > 0 && ++index.at(axis - 1) == box.count[axis - 1]; --axis) {
      offset -= (box.count[axis - 1] - 1) * steps[axis - 1];
      index.at(axis - 1) = 0;
    }
    if (axis == 0) return;
    offset += steps[axis - 1];
  }
}

void Part::read_stored(uint64_t offset, uint8_t* into, uint64_t count, Workbench& bench) const {
  const auto take = [&](size_t number, uint64_t start, uint64_t size) {
    if (into == nullptr) return bench.file(number).will_need(start, size);
    bench.file(number).read(start, into, size);
    into += size;
  };
  if (dataset_.elsewhere.segments.empty()) return take(dataset_.file, offset, count);
  for (const Elsewhere::Segment& segment : dataset_.elsewhere.segments) {
    const uint64_t skipped = std::min(offset, segment.size);
    const uint64_t size = std::min(count, segment.size - skipped);
    if (size > 0) take(segment.file, segment.offset + skipped, size);
    offset -= skipped;
    count -= size;
  }
}

/// Returns false for a chunk that must be left to HDF5.
bool Part::read_chunk(const Box& box, uint8_t* into, Workbench& bench) const {
  const Header& header = dataset_.header;
  Dims start = box.start;
  const uint64_t rows_before = start[axes_[0]] % tile_[axes_[0]];
  start[axes_[0]] -= rows_before;
  for (size_t i = 0; raw_edges_ && i < start.size(); ++i) {
    if (tile_[i] > header.shape[i] - start[i]) return false;
  }

  Bytes stored;
  uint32_t skipped = 0;
  if (table_.empty()) {
    stored = bench.library.read_chunk(dataset_, start, bench.stored, skipped);
  } else if (const ChunkPlace& place = table_.find(start.data()); place.size > 0) {
    check_inside(place, dataset_.file_size);
    uint8_t* memory = bench.stored.reserve(place.size);
    bench.file(dataset_.file).read(place.offset, memory, place.size);
    stored = {memory, place.size};
    skipped = place.skipped;
  }
  if (stored.empty()) return false;

  const uint64_t bytes = volume(tile_, header.element.bytes());
  constexpr uint64_t kMostGrowth = 1032;  // Of gzip; LZF's is less.
  if (bytes / kMostGrowth > stored.size()) {
    throw Error(ErrorKind::Format, cat("its ", with_commas(stored.size()),
                                       " bytes cannot inflate to ", with_commas(bytes)));
  }
  const bool direct = box.count == tile_ && lands_whole(tile_);
  const std::span chunk(direct ? into : bench.tile.reserve(bytes), bytes);
  bench.unfilter.run(header.filters, skipped, stored, chunk);
  header.element.finish(chunk);
  if (direct) return true;
  const uint64_t skip = rows_before * steps_of(tile_, header.element.bytes())[axes_[0]];
  deliver(box, tile_, chunk.data() + skip, into);
  return true;
}

/// Copies a box out of an array of the shape `extent`.
void Part::deliver(const Box& box, const Dims& extent, const uint8_t* from, uint8_t* to) const {
  const uint64_t size = dataset_.header.element.bytes();
  const Dims steps = steps_of(extent, size);
  std::array<Stride, H5S_MAX_RANK> axes{};
  for (size_t i = 0; i < steps.size(); ++i) axes.at(i) = {box.count[i], steps[i], steps_[i]};
  strided_copy(from, to, std::span(axes).first(steps.size()), size);
}

Bytes Part::read_sequence(uint64_t row, Scratch& memory, Workbench& bench) const {
  try {
    const std::span bytes = bench.library.read_sequence(dataset_, box_of({row, 1}, 0), memory);
    dataset_.header.element.finish(bytes);
    return bytes;
  } catch (Error& error) {
    error.at({.path = dataset_.holder, .dataset = dataset_.header.name});
    bench.verify();
    throw;
  }
}

/// Rethrows `error`, which is being handled, with the rows that it costs.
void Part::blame(Error& error, const Box& box, Workbench& bench) const {
  error.at({.path = dataset_.holder, .dataset = dataset_.header.name});
  if (!error.skippable()) throw;
  bench.verify();  // A file that was rewritten only looks damaged.
  if (dataset_.header.layout != H5D_CHUNKED && !banded()) throw;
  const uint64_t first = box.start[axes_[0]] / band_rows() * band_rows();
  const uint64_t count = std::min(band_rows(), rows() - first);
  const std::string which =
      count == 1 ? cat("row ", first) : cat("rows ", first, " to ", first + count - 1);
  error.cause =
      cat(dataset_.header.layout == H5D_CHUNKED ? "the chunk" : "the data", " of ", which,
          error.kind == ErrorKind::Format ? " is damaged: " : " cannot be read: ", error.cause);
  if (!table_.empty()) error.where.offset = table_.find(box.start.data()).offset;
  if (count > 1 && error.hint.empty()) {
    error.hint =
        cat("restore the file from a good copy, or pass on_error=\"skip\" to go on without ",
            "these rows; all ", with_commas(count), " count toward max_errors");
  }
  throw;
}

void Part::will_need(Rows rows, Workbench& bench) const {
  const uint64_t most_tiles = Fetched::filling() ? 1024 : 16;
  if (row_bytes_ == 0) return;
  if (verbatim_)
    return read_stored(*offset_ + rows.first * row_bytes_, nullptr, rows.count * row_bytes_, bench);
  for (uint64_t tile = 0; tile < tiles_across_ && tiles_across_ <= most_tiles; ++tile) {
    const Box box = box_of(rows, tile);
    if (offset_) {
      if (row_by_row_ || Fetched::filling())
        read_runs(box, dataset_.header.shape, *offset_, nullptr, bench);
    } else if (!table_.empty()) {
      const ChunkPlace& place = table_.find(box.start.data());
      const uint64_t size = row_by_row_ ? place.size / tile_[axes_[0]] : place.size;
      const uint64_t before = row_by_row_ ? rows.first % tile_[axes_[0]] * size : 0;
      read_stored(place.offset + before, nullptr, size, bench);
    } else if (Fetched::filling()) {
      // Once for all the rows that share it.
      const Address mark{this, rows.first * tiles_across_ + tile};
      Fetched::fetch(mark, 1, [&](auto /*offset*/, auto /*into*/) { rehearse(box, bench); });
      std::shared_ptr<const Piece> done;
      Fetched::find(mark, done);
    }
  }
}

/// Only the library knows where these bytes are. What it waits for now is kept for the worker.
void Part::rehearse(const Box& box, Workbench& bench) const {
  constexpr uint64_t kMostBytes = 2 << 20;  // Every I/O thread may come to hold this much.
  const Header& header = dataset_.header;
  if (header.element.varying) {
    Scratch memory;
    bench.library.read_sequence(dataset_, box, memory);
  } else if (header.layout == H5D_CHUNKED && !row_by_row_) {
    Dims start = box.start;
    start[axes_[0]] -= start[axes_[0]] % tile_[axes_[0]];
    uint32_t skipped = 0;
    if (volume(tile_, header.element.bytes()) <= kMostBytes)
      bench.library.read_chunk(dataset_, start, bench.stored, skipped);
  } else if (const uint64_t bytes = volume(box.count, header.element.bytes());
             bytes <= kMostBytes) {
    bench.library.read(dataset_, box, {bench.tile.reserve(bytes), bytes});
  }
}

}  // namespace safeio::hdf5
