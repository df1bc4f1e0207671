#include "sources/hdf5/format/chunk_index.h"

#include "sources/hdf5/format/arrays.h"
#include "sources/hdf5/format/btree2.h"

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kChunkIndex = "index of chunks";

/// Compares the coordinates that `at` is at with `wanted(axis)`.
template <class Wanted>
int compare(const uint8_t* at, size_t rank, const Wanted& wanted) {
  for (size_t i = 0; i < rank; ++i) {
    const auto found = load<uint64_t>(at + 8 * i);
    if (found != wanted(i)) return found < wanted(i) ? -1 : 1;
  }
  return 0;
}

}  // namespace

ChunkIndex::ChunkIndex(const Volume& volume, const Layout& layout, const Space& space,
                       bool filtered)
    : volume_(volume),
      layout_(layout),
      filtered_(filtered),
      chunk_bytes_(hdf5::volume(layout.chunk, layout.element_bytes)),
      steps_(layout.chunk.size()) {
  // Chunks are numbered as in the largest shape allowed, with the endless axis first.
  uint64_t step = 1;
  for (size_t i = steps_.size(); i-- > 0;) {
    if (space.most[i] == kNone) continue;
    steps_[i] = step;
    step = times(step, divide_up(space.most[i], layout.chunk[i]));
  }
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (space.most[i] == kNone) steps_[i] = step;
  }
}

/// A node of a B-tree of version 1. It has no checksum, so its keys must at least be plausible.
Files::Node ChunkIndex::old_node(Access& access, uint64_t address) const {
  return access.kept(volume_, address, Access::kTreeNode + steps_.size(), [&] {
    const size_t rank = steps_.size(), prefix = 8 + 2 * volume_.widths.address;
    const size_t stride = 16 + 8 * rank + volume_.widths.address;
    const Buffer start = access.read(volume_, address, 8, kChunkIndex);
    Cursor header(start, {}, kChunkIndex);
    header.signature("TREE\1");
    header.skip(1);
    Buffer node = access.read(volume_, address, prefix + header.number(2) * stride, kChunkIndex);
    for (size_t at = prefix + stride + 8; at < node.size(); at += stride) {
      const auto before = [&](size_t i) { return load<uint64_t>(&node[at - stride + 8 * i]); };
      header.require(compare(&node[at], rank, before) > 0, "its chunks are out of order");
    }
    return node;
  });
}

ChunkPlace ChunkIndex::in_old_tree(Access& access, const Dims& place) const {
  const size_t rank = place.size(), prefix = 8 + 2 * volume_.widths.address;
  const size_t stride = 16 + 8 * rank + volume_.widths.address;
  const auto wanted = [&](size_t i) { return place[i] * layout_.chunk[i]; };
  int above = -1;
  for (uint64_t address = layout_.address;;) {
    const Files::Node node = old_node(access, address);
    const int level = (*node)[5];
    if (above >= 0 && level != above - 1)
      throw_damaged(kChunkIndex, "a node is at the wrong level");
    const Bytes entries = Bytes(*node).subspan(prefix);
    size_t low = 0;  // Becomes the number of keys that are not past the wanted one.
    for (size_t high = entries.size() / stride; low < high;) {
      const size_t middle = (low + high) / 2;
      compare(&entries[middle * stride + 8], rank, wanted) <= 0 ? low = middle + 1 : high = middle;
    }
    if (low == 0) return {};
    Cursor at(entries.subspan((low - 1) * stride), volume_.widths, kChunkIndex);
    const uint64_t size = at.number(4);
    const auto skipped = static_cast<uint32_t>(at.number(4));
    const bool same = compare(at.take(8 * rank + 8).data(), rank, wanted) == 0;
    address = at.address();
    if (level == 0) return same ? ChunkPlace{address, size, skipped} : ChunkPlace{};
    above = level;
  }
}

ChunkPlace ChunkIndex::in_tree(Access& access, const Dims& place) const {
  const size_t key_bytes = 8 * place.size();
  const Buffer record =
      BTree2(access, volume_, layout_.address, kChunkIndex).find(access, [&](Cursor at) {
        at.skip(at.left() - key_bytes);
        return compare(at.take(key_bytes).data(), place.size(), [&](size_t i) { return place[i]; });
      });
  return record.empty() ? ChunkPlace{} : entry(Bytes(record).first(record.size() - key_bytes));
}

/// An entry of any of the newer indexes, or no bytes.
ChunkPlace ChunkIndex::entry(Bytes bytes) const {
  if (bytes.empty()) return {};
  Cursor at(bytes, volume_.widths, kChunkIndex);
  const uint64_t address = at.address();
  if (!filtered_) return {address, chunk_bytes_};
  return {address, at.number(at.left() - 4), static_cast<uint32_t>(at.number(4))};
}

ChunkPlace ChunkIndex::find(Access& access, const Dims& place) const {
  const uint64_t address = layout_.address;
  if (address == kNone) return {};
  uint64_t number = 0;
  for (size_t i = 0; i < place.size(); ++i) number += place[i] * steps_[i];
  switch (layout_.index) {
    case Layout::OldTree:
      return in_old_tree(access, place);
    case Layout::Single:
      if (number != 0) return {};
      return {address, layout_.size == kNone ? chunk_bytes_ : layout_.size, layout_.skipped};
    case Layout::Implicit:
      return {address + number * chunk_bytes_, chunk_bytes_};
    case Layout::FixedArray:
      return entry(in_fixed_array(access, volume_, address, number));
    case Layout::ExtensibleArray:
      return entry(in_extensible_array(access, volume_, address, number));
    case Layout::Tree:
      break;
  }
  return in_tree(access, place);
}

}  // namespace safeio::hdf5
