// How a dataset is to be read, decided on opening. The reading is in part_read.cpp.

#include "sources/hdf5/part.h"

#include <algorithm>
#include <numeric>

namespace safeio::hdf5 {
namespace {

/// Where rows lie across the file's order, each read should fetch at least this much.
constexpr uint64_t kShortestRun = 2048;

/// Tiles of our own choosing fit the processor's cache.
constexpr uint64_t kTileBytes = 256 << 10;

/// Where the bytes of a contiguous dataset start, unless it was never written.
std::optional<uint64_t> offset_of(hid_t id, const Dataset& dataset) {
  const uint64_t stored = H5Dget_storage_size(id), offset = H5Dget_offset(id);
  if (stored == 0 || offset == HADDR_UNDEF) return std::nullopt;
  const uint64_t bytes = volume(dataset.header.shape, dataset.header.element.bytes());
  if (bytes > stored || offset > dataset.file_size || bytes > dataset.file_size - offset) {
    throw Error(ErrorKind::Format,
                cat("the dataset's header is damaged: the file does not hold its ",
                    with_commas(bytes), " bytes"));
  }
  return offset;
}

/// 0 if an external dataset's segments hold all of it.
std::optional<uint64_t> external_start(const Dataset& dataset) {
  uint64_t stored = 0;
  for (const Elsewhere::Segment& segment : dataset.elsewhere.segments) stored += segment.size;
  if (stored < volume(dataset.header.shape, dataset.header.element.bytes())) return std::nullopt;
  return 0;
}

}  // namespace

const File& Workbench::file(size_t number) {
  if (file_ && number != number_) verify();
  if (!file_) file_ = files_.open(number);
  number_ = number;
  return *file_;
}

void Workbench::verify() {
  if (const auto file = std::exchange(file_, nullptr)) file->check_unchanged();
}

Part::Part(const std::string& path, hid_t id, const std::string& name, std::vector<size_t> axes,
           DType dtype, const Limits& limits)
    : dataset_(path, id, name, limits), axes_(std::move(axes)) {
  const Dims& shape = dataset_.header.shape;
  Element& element = dataset_.header.element;
  std::vector<size_t> all(shape.size());
  std::iota(all.begin(), all.end(), 0);
  if (all.empty() || !std::ranges::is_permutation(axes_, all)) throw changed_file_error(path);
  if (element.dtype != dtype) {
    if (!element.cell.empty() || element.dtype.kind == 'c' || dtype.kind != 'f')
      throw Error(ErrorKind::Schema, "the dataset's type differs from that in the first file");
    element = {.dtype = dtype, .varying = element.varying, .converted = true};
  }

  for (size_t i = 1; i < axes_.size(); ++i) row_shape_.push_back(shape[axes_[i]]);
  if (element.varying && volume(row_shape_) != 1) {
    throw Error(ErrorKind::Schema, "each row holds several sequences of varying length",
                "store one sequence a row");
  }
  row_bytes_ = volume(row_shape_, element.bytes());
  if (row_bytes_ > limits.record_bytes) {
    throw_past_limit(cat("a row has ", with_commas(row_bytes_), " bytes"), "record_bytes",
                     limits.record_bytes);
  }
  steps_.resize(shape.size());
  for (uint64_t i = axes_.size(), step = element.bytes(); i-- > 0; step *= shape[axes_[i]])
    steps_[axes_[i]] = step;
  if (element.varying) row_shape_.clear();
  row_shape_.insert(row_shape_.end(), element.cell.begin(), element.cell.end());

  tile_ = shape;
  row_by_row_ = element.varying || row_bytes_ == 0 || rows() == 0;
  if (!row_by_row_) choose_method(id);
}

void Part::choose_method(hid_t id) {
  const Header& header = dataset_.header;
  if (header.layout == H5D_CHUNKED) {
    use_chunks(id);
  } else if (!dataset_.elsewhere.chunk.empty()) {
    tile_[axes_[0]] = dataset_.elsewhere.chunk[axes_[0]];
  } else if (header.layout != H5D_COMPACT) {
    use_runs(id);
  }
  for (size_t i = 1; i < axes_.size(); ++i)
    tiles_across_ *= (header.shape[axes_[i]] - 1) / tile_[axes_[i]] + 1;
  row_by_row_ = row_by_row_ && tiles_across_ == 1;
  verbatim_ = offset_ && row_by_row_ && lands_whole(header.shape);
}

/// Whether a tile holds each of its rows in one piece.
bool Part::rows_are_runs() const {
  return volume({tile_.begin(), tile_.begin() + static_cast<ptrdiff_t>(axes_[0])}) == 1;
}

void Part::use_chunks(hid_t id) {
  const Header& header = dataset_.header;
  tile_ = header.chunk;
  row_by_row_ = header.filters.empty() && rows_are_runs();
  own_chunks_ = !header.element.converted && Unfilter::handles(header.filters);
  if (own_chunks_) table_ = ChunkTable(id, header);
  unsigned options = 0;
  CHECK_HDF5(H5Pget_chunk_opts(Id(CHECK_HDF5(H5Dget_create_plist(id))), &options));
  raw_edges_ = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
}

void Part::use_runs(hid_t id) {
  const Header& header = dataset_.header;
  if (header.layout == H5D_CONTIGUOUS && !header.element.converted)
    offset_ = header.external ? external_start(dataset_) : offset_of(id, dataset_);
  row_by_row_ = rows_are_runs();
  if (row_by_row_) return;
  const size_t axis = axes_[0];
  const uint64_t size = header.element.bytes();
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

}  // namespace safeio::hdf5
