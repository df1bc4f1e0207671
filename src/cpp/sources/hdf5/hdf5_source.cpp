#include "sources/hdf5/hdf5_source.h"

#include <algorithm>

#include "io/sniff.h"

namespace safeio::hdf5 {

class HDF5Source::RowReader : public Reader {
 public:
  explicit RowReader(const HDF5Source& source)
      : source_(source),
        bench_(source.files_, source.library_),
        sequences_(source.fields_.size()) {}

  void read(int64_t position, Sample& sample) override { read_many({&position, 1}, sample); }

  bool read_many(std::span<const int64_t> positions, Sample& first) override {
    // Other threads take the rows in between.
    constexpr int64_t kNear = 1024;
    const bool in_order = positions[0] > last_ && positions[0] - kNear < last_ &&
                          positions.back() - positions[0] == std::ssize(positions) - 1;
    last_ = positions.back();
    for (size_t i = 0; i < sequences_.size(); ++i) {
      const Column& column = source_.columns_[i];
      if (source_.fields_[i].varies()) {
        const auto [part, row] = column.find(positions[0]);
        first.values[i].bytes = part.read_sequence(row, sequences_[i], bench_);
      } else {
        column.read(positions, first.values[i].into, in_order, bench_);
      }
    }
    bench_.verify();
    return true;
  }

  void will_need(int64_t position) override {
    for (const Column& column : source_.columns_) column.will_need(position, bench_);
  }

 private:
  const HDF5Source& source_;
  Workbench bench_;
  std::vector<Scratch> sequences_;
  int64_t last_ = -1;
};

HDF5Source::HDF5Source(const std::vector<FieldSpec>& specs, uint64_t chunk_memory,
                       const Limits& limits)
    : Source(limits), columns_(specs.size()), library_(files_, limits) {
  if (specs.empty() || std::ranges::any_of(specs, [](auto& spec) { return spec.paths.empty(); }))
    throw Error(ErrorKind::Config, "an HDF5 source needs a field, and each field a file");
  open_parts(specs);
  notices_ = share_budget(columns_, chunk_memory);
  drops_blocks_ = std::ranges::any_of(columns_, hdf5::drops_blocks);
  for (size_t i = 0; i < specs.size(); ++i) {
    const Part& first = columns_[i].parts().front();
    const bool varying = first.dataset().header.element.varying;
    for (const Part& part : columns_[i].parts()) {
      if (columns_[i].size() != size() || part.row_shape() != first.row_shape() ||
          part.dataset().header.element.varying != varying) {
        throw changed_file_error(part.dataset().path);
      }
    }
    Field field{
        specs[i].name, specs[i].dtype, {first.row_shape().begin(), first.row_shape().end()}};
    if (varying) field.shape.insert(field.shape.begin(), Field::kVarying);
    field.encoded_image = i == 0 && varying && field.dtype == kUInt8 && field.shape.size() == 1 &&
                          holds_images(columns_[i]);
    fields_.push_back(std::move(field));
  }
}

void HDF5Source::open_parts(const std::vector<FieldSpec>& specs) {
  for (size_t field = 0; field < specs.size(); ++field) {
    const FieldSpec& spec = specs[field];
    for (const std::string& path : spec.paths) {
      try {
        columns_[field].append(Session(files_).run([&] {
          const Id file = open_file(path), id = open_dataset(file, spec.dataset, limits());
          return Part(path, id, spec.dataset, spec.axes, spec.dtype, limits());
        }));
      } catch (Error& error) {
        error.at({.path = path, .dataset = spec.dataset});
        throw;
      }
    }
  }
}

/// Goes by the first few rows, of which some may be bad. Other bytes match a signature by chance
/// now and then, so one match is not enough.
bool HDF5Source::holds_images(const Column& column) const {
  constexpr int64_t kEnough = 32;
  Workbench bench(files_, library_);
  Scratch memory;
  int64_t images = 0, others = 0;
  for (int64_t position = 0; position < std::min(size(), kEnough); ++position) {
    try {
      const auto [part, row] = column.find(position);
      const Bytes bytes = part.read_sequence(row, memory, bench);
      const bool bitmap = bytes.size() > 6 && as_text(bytes).starts_with("BM") &&
                          load<uint32_t>(&bytes[2]) == bytes.size();
      if (!bytes.empty()) ++(bitmap || identify(bytes) == Content::Image ? images : others);
    } catch (const Error& error) {
      if (!error.skippable()) throw;
    }
  }
  return images > 0 && 8 * images >= others;
}

std::unique_ptr<Reader> HDF5Source::reader() const { return std::make_unique<RowReader>(*this); }

Location HDF5Source::locate(int64_t position) const {
  const Dataset& dataset = columns_.front().find(position).first.dataset();
  return {.path = dataset.path, .record = position, .dataset = dataset.header.name};
}

std::vector<uint64_t> HDF5Source::blocks_read() const {
  std::vector<uint64_t> counts;
  counts.reserve(columns_.size());
  for (const Column& column : columns_) counts.push_back(column.cache().made());
  return counts;
}

}  // namespace safeio::hdf5
