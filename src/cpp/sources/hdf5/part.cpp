#include "sources/hdf5/part.h"

#include <numeric>
#include <string>

#include "sources/hdf5/values.h"
#include "storage/fetched.h"
#include "storage/wishes.h"

namespace safeio::hdf5 {
namespace {

/// Where rows lie across the file's order, each read should fetch at least this much.
constexpr uint64_t kShortestRun = 2048;

}  // namespace

Dims row_sides(const Dataset& dataset, const std::vector<size_t>& axes) {
  std::vector<size_t> all(dataset.shape().size());
  std::iota(all.begin(), all.end(), 0);
  if (all.empty() || !std::ranges::is_permutation(axes, all))
    throw changed_file_error(dataset.path);
  Dims sides;
  for (size_t i = 1; i < axes.size(); ++i) sides.push_back(dataset.shape()[axes[i]]);
  return sides;
}

Part::Part(Dataset dataset, Element element, std::vector<size_t> axes, const Limits& limits)
    : dataset_(std::move(dataset)),
      element_(std::move(element)),
      axes_(std::move(axes)),
      tile_(dataset_.shape()) {
  const Dims sides = row_sides(dataset_, axes_);
  if (element_.varying && volume(sides) != 1) {
    throw Error(ErrorKind::Schema, "each row holds several sequences of varying length",
                "store one sequence a row");
  }
  if (element_.text) text_shape_ = text_shape(dataset_, element_, sides);
  row_bytes_ = volume(sides, element_.bytes());
  // A side of 0 must not hide an absurd one.
  const bool bare = dataset_.type.kind == Datatype::Sequence;
  uint64_t bytes = std::max(element_.bytes(), bare ? 0 : dataset_.type.size);
  for (const uint64_t side : sides) bytes = times(bytes, std::max<uint64_t>(side, 1));
  if (bytes > limits.record_bytes)
    throw_past_limit(cat("a row has ", with_commas(bytes), " bytes"), "record_bytes",
                     limits.record_bytes);
  steps_ = delivered_steps(tile_);
  row_by_row_ = element_.varying || element_.text || row_bytes_ == 0 || rows() == 0 ||
                dataset_.layout.kind == Layout::Sparse;
  if (!row_by_row_) choose_tiles();
}

Dims Part::delivered_steps(const Dims& count) const {
  Dims steps(count.size());
  for (uint64_t i = axes_.size(), step = element_.bytes(); i-- > 0; step *= count[axes_[i]])
    steps[axes_[i]] = step;
  return steps;
}

void Part::choose_tiles() {
  if (dataset_.layout.kind == Layout::Chunked) {
    tile_ = dataset_.layout.chunk;
    row_by_row_ = dataset_.filters.empty() && rows_are_runs();
  } else if (!dataset_.source_chunk.empty()) {
    tile_[axes_[0]] = dataset_.source_chunk[axes_[0]];
  } else if (dataset_.layout.kind != Layout::Compact) {
    row_by_row_ = rows_are_runs();
    if (!row_by_row_) cut_across();
  }
  for (size_t i = 1; i < axes_.size(); ++i)
    tiles_across_ *= divide_up(dataset_.shape()[axes_[i]], tile_[axes_[i]]);
  row_by_row_ = row_by_row_ && tiles_across_ == 1;
  verbatim_ = dataset_.is_one_run() && element_.in_place() && row_by_row_ &&
              is_dense(dataset_.shape(), steps_, element_.bytes());
  plain_chunks_ = dataset_.layout.kind == Layout::Chunked && row_by_row_ && axes_[0] == 0 &&
                  element_.in_place() && steps_ == steps_of(tile_, element_.bytes());
}

/// Whether a tile holds each of its rows in one piece.
bool Part::rows_are_runs() const {
  return volume({tile_.begin(), tile_.begin() + static_cast<ptrdiff_t>(axes_[0])}) == 1;
}

void Part::cut_across() {
  const size_t axis = axes_[0];
  const uint64_t size = element_.bytes();
  const uint64_t run =
      volume({tile_.begin() + static_cast<ptrdiff_t>(axis) + 1, tile_.end()}, size);
  tile_[axis] = std::min<uint64_t>((kShortestRun - 1) / run + 1, rows());
  for (size_t i = 0; i < axis; ++i) {
    const uint64_t slice = volume(tile_, size) / tile_[i];
    tile_[i] = std::clamp<uint64_t>(kTileBytes / slice, 1, tile_[i]);
  }
}

void Part::read_in_bands() {
  if (!verbatim_) return;
  row_by_row_ = false;
  tile_[axes_[0]] = std::max<uint64_t>(kTileBytes / row_bytes_, 1);
}

Box Part::box_of(Rows rows, uint64_t tile) const {
  const Dims& shape = dataset_.shape();
  Box box{Dims(shape.size()), Dims(shape.size())};
  for (size_t i = shape.size(); i-- > 0;) {
    if (i == axes_[0] || shape[i] == 0) continue;
    const uint64_t across = divide_up(shape[i], tile_[i]);
    box.start[i] = tile % across * tile_[i];
    box.count[i] = std::min(tile_[i], shape[i] - box.start[i]);
    tile /= across;
  }
  box.start[axes_[0]] = rows.first;
  box.count[axes_[0]] = rows.count;
  return box;
}

void Part::read(Rows rows, uint8_t* into, Workbench& bench) const {
  if (verbatim_) {
    dataset_.read_bytes(rows.first * row_bytes_, rows.count * row_bytes_, into, bench);
    return element_.finish({into, rows.count * row_bytes_});
  }
  while (rows.count > 0 && row_bytes_ > 0) {
    const uint64_t count = std::min(rows.count, band_rows() - rows.first % band_rows());
    if (plain_chunks_ && dataset_.read_plain_rows(rows.first, count * row_bytes_, into, bench)) {
      element_.finish({into, count * row_bytes_});
    } else {
      for (uint64_t tile = 0; tile < tiles_across_; ++tile)
        read_tile({rows.first, count}, tile, into, bench);
    }
    rows = {rows.first + count, rows.count - count};
    into += count * row_bytes_;
  }
}

void Part::read_tile(Rows rows, uint64_t tile, uint8_t* into, Workbench& bench) const {
  const Box box = box_of(rows, tile);
  for (size_t i = 0; i < steps_.size(); ++i) into += i == axes_[0] ? 0 : box.start[i] * steps_[i];
  read_box(box, {into, steps_}, bench);
}

Box Part::box_of(uint64_t row, const Region& region) const {
  Box box{Dims(axes_.size(), row), Dims(axes_.size(), 1)};
  for (size_t i = 1; i < axes_.size(); ++i) {
    box.start[axes_[i]] = region.start.at(i - 1);
    box.count[axes_[i]] = region.count.at(i - 1);
  }
  return box;
}

uint64_t Part::tiles_in(const Box& box) const {
  uint64_t tiles = 1;
  for (size_t i = 0; i < tile_.size(); ++i)
    tiles *= divide_up(box.start[i] % tile_[i] + box.count[i], tile_[i]);
  return tiles;
}

void Part::read_region(const Box& box, uint8_t* into, Workbench& bench) const {
  read_box(box, {into, delivered_steps(box.count)}, bench);
}

void Part::copy_region(Box box, const uint8_t* row, uint8_t* into) const {
  box.start[axes_[0]] = 0;
  copy_box(row, steps_, box, {into, delivered_steps(box.count)}, element_.bytes());
}

void Part::read_box(const Box& box, const Target& target, Workbench& bench) const {
  const uint64_t size = element_.bytes();
  try {
    if (element_.in_place() && !element_.swapped()) return dataset_.read(box, target, bench);
    if (is_dense(box.count, target.steps, size))
      return read_numbers(dataset_, element_, box, target.into, bench);
    uint8_t* dense = bench.converted.reserve(volume(box.count, size));
    read_numbers(dataset_, element_, box, dense, bench);
    copy_box(dense, steps_of(box.count, size), {Dims(steps_.size()), box.count}, target, size);
  } catch (Error& error) {
    blame(error, box, bench);
  }
}

Bytes Part::read_varying(uint64_t row, Scratch* memory, Workbench& bench) const {
  try {
    const Box box = box_of({row, 1}, 0);
    return element_.text ? read_strings(dataset_, element_, box, steps_, text_shape_, memory, bench)
                         : read_sequence(dataset_, element_, box, memory, bench);
  } catch (Error& error) {
    if (error.kind == ErrorKind::Format) error.cause = "the row's chunk is damaged: " + error.cause;
    error.at({.path = dataset_.path, .dataset = dataset_.name});
    bench.verify();
    throw;
  }
}

/// Rethrows `error`, which is being handled, with the rows that it costs.
void Part::blame(Error& error, const Box& box, Workbench& bench) const {
  error.at({.path = dataset_.path, .dataset = dataset_.name});
  if (!error.skippable()) throw;
  bench.verify();  // A file that was rewritten only looks damaged.
  const bool chunked = dataset_.layout.kind == Layout::Chunked;
  if (!chunked && dataset_.source_chunk.empty()) throw;
  const uint64_t first = box.start[axes_[0]] / band_rows() * band_rows();
  const uint64_t count = std::min(band_rows(), rows() - first);
  const std::string which =
      count == 1 ? cat("row ", first) : cat("rows ", first, " to ", first + count - 1);
  error.cause =
      cat(chunked ? "the chunk" : "the data", " of ", which,
          error.kind == ErrorKind::Format ? " is damaged: " : " cannot be read: ", error.cause);
  if (count > 1 && error.hint.empty()) {
    error.hint =
        cat("restore the file from a good copy, or pass on_error=\"skip\" to go on without ",
            "these rows; all ", with_commas(count), " count toward max_errors");
  }
  throw;
}

void Part::will_need(Rows rows, Workbench& bench) const {
  const uint64_t most_tiles = Fetched::filling() || Recording::active != nullptr ? 1024 : 16;
  if (element_.varying || element_.text) {
    read_varying(rows.first, nullptr, bench);
  } else if (verbatim_) {
    dataset_.read_bytes(rows.first * row_bytes_, rows.count * row_bytes_, nullptr, bench);
  } else if (tiles_across_ <= most_tiles) {
    for (uint64_t tile = 0; tile < tiles_across_; ++tile)
      dataset_.read(box_of(rows, tile), {nullptr, steps_}, bench);
  }
}

}  // namespace safeio::hdf5
