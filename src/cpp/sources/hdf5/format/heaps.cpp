#include "sources/hdf5/format/heaps.h"

#include <vector>

#include "sources/hdf5/format/box.h"

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kLocal = "heap of names", kGlobal = "heap of variable-length data";

/// The Extent of each object of a collection, by its number. Damage ends the list, since those
/// before it are still good. A number that is absent or ambiguous has the address 0 or kNone.
Buffer index_collection(Access& access, const Volume& volume, uint64_t address) {
  address = volume.place_of(address);
  const uint64_t header = padded(8 + volume.widths.length);
  const Buffer start = access.read(volume, address, header, kGlobal);
  Cursor at(start, volume.widths, kGlobal);
  at.signature("GCOL");
  at.require(at.number(4) % 256 == 1, "it has an unknown version");
  const uint64_t size = at.length();
  at.require(volume.holds(address, size), "it lies outside the file");
  std::vector<Extent> objects;
  for (uint64_t offset = header, count = 0; offset + header <= size && count < 1 << 16; ++count) {
    const Buffer bytes = access.read(volume, address + offset, header, kGlobal);
    Cursor object(bytes, volume.widths, kGlobal);
    const uint64_t number = object.number(2);
    object.skip(6);
    const uint64_t length = object.length();
    offset += header;
    if (number == 0 || length > size - offset) break;  // Number 0 is the free space, at the end.
    if (number >= objects.size()) objects.resize(number + 1);
    objects[number] = {objects[number].address == 0 ? address + offset : kNone, length};
    offset += padded(length);
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(objects.data());
  return {bytes, bytes + objects.size() * sizeof(Extent)};
}

}  // namespace

LocalHeap::LocalHeap(Access& access, const Volume& volume, uint64_t address) {
  const Widths widths = volume.widths;
  const Buffer header =
      access.read(volume, address, 8 + 2 * widths.length + widths.address, kLocal);
  Cursor at(header, widths, kLocal);
  at.signature("HEAP");
  at.skip(4);
  const uint64_t size = at.length();
  at.length();
  bytes_ = access.read(volume, at.address(), size, kLocal);
}

std::string LocalHeap::text(uint64_t offset) {
  Cursor at(bytes_, {}, kLocal);
  at.skip(offset);
  const std::string_view text = at.text();
  at.require((given_ += text.size()) <= bytes_.size(), "its names overlap");
  return std::string(text);
}

Extent find_in_global_heap(Access& access, const Volume& volume, Cursor id) {
  const uint64_t address = id.address(), offset = id.number(4) * sizeof(Extent);
  const Files::Node index = access.kept(volume, address, Access::kHeapIndex,
                                        [&] { return index_collection(access, volume, address); });
  const Extent found = offset < index->size() ? load<Extent>(&(*index)[offset]) : Extent{};
  if (found.address == 0) throw_damaged(kGlobal, "an object is missing from it");
  if (found.address == kNone) throw_damaged(kGlobal, "two objects in it have the same number");
  return found;
}

Extent find_sequence(Access& access, const Volume& volume, Bytes stored, uint64_t item_bytes) {
  Cursor at(stored, volume.widths, kGlobal);
  const uint64_t size = times(at.number(4), item_bytes);
  if (size == 0 && Cursor(at).address() == 0) return {};
  const Extent found = find_in_global_heap(access, volume, at);
  if (found.size != size) {
    throw_damaged(kGlobal, cat("an object in it has ", with_commas(found.size), " bytes, not ",
                               with_commas(size)));
  }
  if (const uint64_t most = access.files.limits.record_bytes; size > most)
    throw_past_limit(cat("the row has ", with_commas(size), " bytes"), "record_bytes", most);
  return found;
}

}  // namespace safeio::hdf5
