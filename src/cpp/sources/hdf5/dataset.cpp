// Opening a dataset. The reading is in dataset_read.cpp.
#include "sources/hdf5/dataset.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "sources/hdf5/other_files.h"
#include "sources/hdf5/sparse.h"
#include "sources/hdf5/virtual.h"

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kDatasetHeader = "header of a dataset";

constexpr auto kAttributes = std::to_array<std::string_view>(
    {"MATLAB_class", "MATLAB_empty", "MATLAB_object_decode", "MATLAB_sparse", "scale_factor",
     "add_offset", "_FillValue", "missing_value", "valid_range", "valid_min", "valid_max",
     "_Unsigned", "CLASS", "NAME", "bounds", "_Netcdf4Dimid", "_Netcdf4Coordinates"});

}  // namespace

Dataset::Dataset(Access& access, const Object& object, std::string name)
    : path(access.files.set.path(object.handle.volume.file)),
      name(std::move(name)),
      handle(object.handle),
      attributes(attributes_of(access, object, kAttributes)) {
  if (object.is_group()) {
    layout.kind = Layout::Sparse;
    describe_sparse(access, object, *this);
    return;
  }
  const Widths widths = handle.volume.widths;
  type = parse_datatype(object.first(access, Message::Datatype), widths);
  space = parse_space(object.first(access, Message::Dataspace), widths);
  layout = parse_layout(object.first(access, Message::Layout), widths);
  fill = fill_value_of(access, object);
  if (!fill.empty() && fill.size() != type.size)
    throw_damaged(kDatasetHeader, "its fill value does not fit its type");
  if (layout.kind == Layout::Contiguous && object.has(Message::ExternalFiles))
    layout.kind = Layout::External;
  if (layout.kind != Layout::Chunked) return;
  chunk_bytes_ = volume(layout.chunk, type.size);
  if (layout.chunk.size() != shape().size() || chunk_bytes_ == 0 ||
      layout.element_bytes != type.size)
    throw Error(ErrorKind::Format, "the dataset's header is damaged: its chunks do not fit it");
  filters = parse_filters(object.first(access, Message::Filters));
}

Dataset::Dataset(Access& access, const Volume& volume, Attribute attribute, std::string name)
    : path(access.files.set.path(volume.file)),
      name(std::move(name)),
      handle{volume},
      type(std::move(attribute.type)),
      space(std::move(attribute.space)),
      layout{.kind = Layout::Compact, .bytes = std::move(attribute.bytes)} {}

std::string Dataset::text_attribute(std::string_view wanted) const {
  const auto found = attributes.find(wanted);
  if (found == attributes.end() || found->second.type.kind != Datatype::Text) return {};
  const std::string_view text = as_text(found->second.bytes);
  return std::string(text.substr(0, text.find('\0')));
}

void Dataset::find_segments(Access& access) {
  const std::vector<ExternalRun> runs = external_runs_of(access, Object(access, handle));
  const std::filesystem::path folder = runs.empty() ? "" : external_folder(runs[0].name, path);
  uint64_t left = volume(shape(), type.size);
  for (const ExternalRun& run : runs) {
    if (left == 0) break;
    const size_t number = access.files.set.number_of(folder / run.name);
    const File& file = access.file(number);
    const uint64_t size = std::min(run.size, left);
    if (file.size() < size || file.size() - size < run.offset) {
      throw Error(ErrorKind::Format,
                  cat("the dataset's external file is cut short: it has ", with_commas(file.size()),
                      " of ", with_commas(run.offset + size), " bytes"))
          .at({.path = file.path()});
    }
    segments_.push_back({number, run.offset, size});
    left -= size;
  }
  if (left > 0) throw_damaged(kDatasetHeader, "its external files do not cover it");
}

void Dataset::prepare(Tree& tree, uint64_t depth) {
  const uint64_t bytes = space.null ? 0 : volume(shape(), type.size),
                 most = tree.access.files.limits.chunk_bytes;
  bool held = true;
  switch (layout.kind) {
    case Layout::Compact:
      held = bytes <= layout.bytes.size();
      break;
    case Layout::Contiguous:
      held = layout.address == kNone || bytes == 0 ||
             (bytes <= layout.size && handle.volume.holds(layout.address, bytes));
      break;
    case Layout::Chunked:
      Unfilter::require(filters);
      if (chunk_bytes_ > most)
        throw_past_limit(cat("a chunk has ", with_commas(chunk_bytes_), " bytes"), "chunk_bytes",
                         most);
      index_ = {handle.volume, layout, space, !filters.empty()};
      break;
    case Layout::External:
      find_segments(tree.access);
      break;
    case Layout::Virtual:
      assembly_ = open_mappings(tree, *this, depth);
      break;
    case Layout::Sparse:
      assembly_ = load_sparse(tree, *this);
      break;
  }
  if (held) return;
  throw Error(ErrorKind::Format, cat("the dataset's header is damaged: the file does not hold its ",
                                     with_commas(bytes), " bytes"));
}

}  // namespace safeio::hdf5
