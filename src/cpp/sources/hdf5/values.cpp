#include "sources/hdf5/values.h"

#include <algorithm>
#include <string>

#include "sources/hdf5/format/heaps.h"

namespace safeio::hdf5 {
namespace {

void read_extent(const Volume& volume, const Extent& extent, void* into, Workbench& bench) {
  if (extent.size == 0) return;
  const File& file = bench.file(volume.file);
  into != nullptr ? file.read(volume.base + extent.address, into, extent.size)
                  : file.will_need(volume.base + extent.address, extent.size);
}

std::string_view unpadded(std::string_view text, const Datatype& type) {
  if (type.terminated) return text.substr(0, text.find('\0'));
  return text.substr(0,
                     text.find_last_not_of(std::string_view("\0 ", type.space_padded ? 2 : 1)) + 1);
}

}  // namespace

void read_numbers(const Dataset& dataset, const Element& element, const Box& box, uint8_t* into,
                  Workbench& bench) {
  const uint64_t count = volume(box.count), bytes = count * dataset.type.size;
  uint8_t* stored = element.in_place() ? into : bench.dense.reserve(bytes);
  dataset.read(box, {stored, steps_of(box.count, dataset.type.size)}, bench);
  element.in_place() ? element.finish({into, bytes})
                     : element.convert(stored, count, into, bench.spare);
}

Bytes read_sequence(const Dataset& dataset, const Element& element, const Box& box, Scratch* memory,
                    Workbench& bench) {
  const std::span record(bench.dense.reserve(dataset.type.size), dataset.type.size);
  dataset.read(box, {record.data(), box.count, true}, bench);
  const Volume volume = bench.origin;
  const Extent items =
      find_sequence(bench, volume, record.subspan(element.heap_id_at), element.unit_bytes);
  if (memory == nullptr) {
    read_extent(volume, items, nullptr, bench);
    return {};
  }
  const uint64_t count = items.size / element.unit_bytes;
  const std::span bytes(memory->reserve(count * element.bytes()), count * element.bytes());
  uint8_t* stored = element.in_place() ? bytes.data() : bench.dense.reserve(items.size);
  read_extent(volume, items, stored, bench);
  element.in_place() ? element.finish(bytes)
                     : element.convert(stored, count, bytes.data(), bench.spare);
  return bytes;
}

Dims text_shape(const Dataset& dataset, const Element& element, Dims sides) {
  const bool in_heap = element.leaf.kind == Datatype::VaryingText;
  if (in_heap && dataset.layout.kind == Layout::Virtual && volume(sides) > 1)
    throw Error(ErrorKind::Schema, "each row of the virtual dataset holds several strings",
                "read its sources instead");
  sides.insert(sides.end(), element.cell.begin(), element.cell.end());
  if (element.leaf.size == 1 && !sides.empty()) sides.pop_back();
  return sides;
}

Bytes read_strings(const Dataset& dataset, const Element& element, const Box& box,
                   const Dims& steps, const Dims& shape, Scratch* memory, Workbench& bench) {
  const uint64_t count = volume(box.count),
                 size = times(count, volume(element.cell, element.leaf.size));
  uint8_t *stored = bench.dense.reserve(count * dataset.type.size),
          *leaves = bench.converted.reserve(size);
  dataset.read(box, {stored, steps, true}, bench);
  if (count > 0) element.gather(stored, count, leaves);
  const Volume origin = bench.origin;
  const uint64_t strings = volume(shape), most = bench.files.limits.record_bytes;
  std::string all;
  for (uint64_t i = 0; i < strings; ++i) {
    const Bytes leaf(leaves + i * (size / strings), size / strings);
    const size_t start = all.size();
    if (element.leaf.kind == Datatype::Text) {
      all += unpadded(as_text(leaf), element.leaf);
    } else {
      const Extent text = find_sequence(bench, origin, leaf, 1);
      if (memory != nullptr) all.resize(start + text.size);
      read_extent(origin, text, memory != nullptr ? &all[start] : nullptr, bench);
    }
    if (all.size() > most)
      throw_past_limit("the row's strings have more bytes", "record_bytes", most);
    if (shape.empty()) break;
    all.resize(std::min(all.find('\0', start), all.size()));
    all += '\0';
  }
  if (memory == nullptr) return {};
  uint8_t* into = memory->reserve(all.size());
  std::ranges::copy(all, into);
  return {into, all.size()};
}

}  // namespace safeio::hdf5
