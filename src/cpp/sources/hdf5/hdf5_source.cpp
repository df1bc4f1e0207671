#include "sources/hdf5/hdf5_source.h"

#include <algorithm>
#include <utility>

#include "sources/hdf5/contents.h"
#include "sources/hdf5/values.h"

namespace safeio::hdf5 {
namespace {

std::vector<int64_t> sample_shape(const Item& item, const std::vector<size_t>& axes) {
  const Element& element = item.element;
  Dims sides = row_sides(item.dataset, axes);
  if (element.text) {
    sides = text_shape(item.dataset, element, sides);
  } else {
    if (element.varying) sides = {static_cast<uint64_t>(Field::kVarying)};
    sides.insert(sides.end(), element.cell.begin(), element.cell.end());
  }
  return {sides.begin(), sides.end()};
}

bool has_regions(const Item& item) { return item.element.cell.empty(); }

Item open_as(const FieldSpec& spec, const std::string& path, Tree& tree) {
  Item item = open_item(tree, path, spec.dataset, spec.unpack);
  Element& element = item.element;
  if (element.dtype == spec.dtype) return item;
  if (element.text || element.dtype.kind == 'c' ||
      (spec.dtype != kFloat32 && spec.dtype != kFloat64))
    throw Error(ErrorKind::Schema, "the dataset's type differs from that in the first file");
  element.cast(spec.dtype);
  return item;
}

}  // namespace

class HDF5Source::RowReader : public Reader {
 public:
  explicit RowReader(const HDF5Source& source)
      : source_(source),
        bench_(source.files_),
        sequences_(source.fields_.size()),
        records_(source.columns_.size()) {}

  void read(int64_t position, Sample& sample) override {
    read_rows({&position, 1}, sample);
    bench_.tell(sample.notices);
  }

  // Only a single row can carry a notice.
  bool read_many(std::span<const int64_t> positions, Sample& first) override {
    read_rows(positions, first);
    return !bench_.has_news();
  }

  void will_need(int64_t position) override {
    for (const Column& column : source_.columns_) column.will_need(position, bench_);
  }

 private:
  struct Records {
    Scratch memory;
    uint8_t* rows = nullptr;
    uint64_t turn = 0;  ///< In which they were read.
  };

  void read_rows(std::span<const int64_t> positions, Sample& first) {
    // Other threads take the rows in between.
    constexpr int64_t kNear = 1024;
    const bool in_order = positions[0] > last_ && positions[0] - kNear < last_ &&
                          positions.back() - positions[0] == std::ssize(positions) - 1;
    last_ = positions.back();
    notices_ = &first.notices;
    ++turn_;
    for (size_t i = 0; i < sequences_.size(); ++i) {
      const Take& take = source_.takes_[i];
      const Column& column = source_.columns_[take.column];
      Value& value = first.values[i];
      if (source_.fields_[i].varies()) {
        const auto [part, row] = column.find(positions[0]);
        value.bytes = part.read_varying(row, &sequences_[i], bench_);
      } else if (value.regions != nullptr && take.has_regions) {
        *value.regions = [this, i](const Region& region, uint8_t* into) {
          read_region(i, region, into);
        };
        continue;
      } else if (take.elements.empty()) {
        column.read(positions, value.into, in_order, bench_);
      } else {
        Records& records = records_[take.column];
        if (records.turn != turn_) {
          records.turn = turn_;
          records.rows = records.memory.reserve(positions.size() * column.row_bytes());
          column.read(positions, records.rows, in_order, bench_);
        }
        convert(take, positions, records.rows, value.into);
      }
    }
    bench_.verify();
  }

  void read_region(size_t field, const Region& region, uint8_t* into) {
    const Take& take = source_.takes_[field];
    const Column& column = source_.columns_[take.column];
    if (take.elements.empty()) {
      column.read_region(last_, region, into, bench_);
    } else {
      const Element& element = take.elements[column.part_number(last_)];
      const uint64_t count = volume(column.find(last_).first.box_of(0, region).count);
      uint8_t* stored = records_[take.column].memory.reserve(count * element.unit_bytes);
      column.read_region(last_, region, stored, bench_);
      element.convert(stored, count, into, bench_.spare);
    }
    bench_.verify();
    bench_.tell(*notices_);
  }

  void convert(const Take& take, std::span<const int64_t> positions, const uint8_t* rows,
               uint8_t* into) {
    const Column& column = source_.columns_[take.column];
    for (size_t done = 0, count = 0; done < positions.size(); done += count) {
      const size_t part = column.part_number(positions[done]);
      for (count = 1;
           done + count < positions.size() && column.part_number(positions[done + count]) == part;)
        ++count;
      const Element& element = take.elements[part];
      const uint64_t units = count * column.row_bytes() / element.unit_bytes;
      element.convert(rows + done * column.row_bytes(), units, into, bench_.spare);
      into += units * element.bytes();
    }
  }

  const HDF5Source& source_;
  Workbench bench_;
  std::vector<Scratch> sequences_;
  std::vector<Records> records_;
  int64_t last_ = -1;
  uint64_t turn_ = 0;
  std::vector<Notice>* notices_ = nullptr;  ///< Of the sample in hand.
};

HDF5Source::HDF5Source(const std::vector<FieldSpec>& specs, uint64_t chunk_memory,
                       const Limits& limits)
    : SourceBase(limits) {
  if (specs.empty() || std::ranges::any_of(specs, [](auto& spec) { return spec.paths.empty(); }))
    throw Error(ErrorKind::Config, "an HDF5 source needs a field, and each field a file");
  paths_ = specs[0].paths;
  Workbench bench(files_);
  Tree tree(bench);
  for (size_t i = 0; i < specs.size(); ++i) open_field(specs[i], std::span(specs).first(i), tree);
  notices_ = share_budget(columns_, chunk_memory);
  drops_blocks_ = std::ranges::any_of(columns_, hdf5::drops_blocks);
  Scratch memory;
  look_for_images([&](int64_t position) {
    const auto [part, row] = columns_.front().find(position);
    return part.read_varying(row, &memory, bench);
  });
}

void HDF5Source::open_field(const FieldSpec& spec, std::span<const FieldSpec> earlier, Tree& tree) {
  std::vector<Item> items;
  for (const std::string& path : spec.paths) {
    items.push_back(at_place(tree.access, {.path = path, .dataset = spec.dataset},
                             [&] { return open_as(spec, path, tree); }));
    if (sample_shape(items.back(), spec.axes) != sample_shape(items[0], spec.axes) ||
        items.back().element.text != items[0].element.text) {
      throw changed_file_error(path);
    }
  }
  const Item& first = items[0];
  add_field(spec.name, spec.dtype, sample_shape(first, spec.axes), first.element.text);
  const auto same_size = [&](const Item& item) {
    return item.dataset.type.size == first.dataset.type.size;
  };
  const bool late = !fields_.back().varies() &&
                    (first.member || (spec.unpack && first.element.packed())) &&
                    std::ranges::all_of(items, same_size);
  Take take{.column = columns_.size(), .has_regions = std::ranges::all_of(items, has_regions)};
  for (size_t i = 0; late && i < items.size(); ++i)
    take.elements.push_back(
        std::exchange(items[i].element, Element::raw(items[i].dataset.type.size)));
  for (size_t i = 0; late && i < earlier.size(); ++i) {
    const Column& column = columns_[takes_[i].column];
    const auto same = [](const Part& part, const Item& item) {
      return part.dataset().handle.key() == item.dataset.handle.key();
    };
    if (!takes_[i].elements.empty() && earlier[i].axes == spec.axes &&
        std::ranges::equal(column.parts(), items, same))
      take.column = takes_[i].column;
  }
  if (take.column == columns_.size()) {
    Column& column = columns_.emplace_back();
    for (size_t i = 0; i < items.size(); ++i) {
      at_place(tree.access, {.path = spec.paths[i], .dataset = spec.dataset}, [&] {
        column.append(
            Part(std::move(items[i].dataset), std::move(items[i].element), spec.axes, limits()));
        return true;
      });
    }
    if (column.size() != size()) throw changed_file_error(spec.paths[0]);
  }
  takes_.push_back(std::move(take));
}

std::unique_ptr<Reader> HDF5Source::reader() const { return std::make_unique<RowReader>(*this); }

Location HDF5Source::locate(int64_t position) const {
  const size_t part = columns_.front().part_number(position);
  return {.path = paths_[part],
          .record = position,
          .dataset = columns_.front().parts()[part].dataset().name};
}

std::vector<uint64_t> HDF5Source::blocks_read() const {
  std::vector<uint64_t> counts;
  counts.reserve(columns_.size());
  for (const Column& column : columns_) counts.push_back(column.cache().made());
  return counts;
}

}  // namespace safeio::hdf5
