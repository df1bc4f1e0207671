#include "sources/hdf5/format/btree2.h"

#include "sources/hdf5/format/box.h"

namespace safeio::hdf5 {
namespace {

constexpr size_t kPrefix = 6, kOverhead = kPrefix + 4;

}  // namespace

BTree2::BTree2(Access& access, const Volume& volume, uint64_t address, std::string_view part)
    : volume_(volume), part_(part) {
  const Widths widths = volume.widths;
  const auto bytes = access.checked(volume, address, 22 + widths.address + widths.length, part);
  Cursor at(*bytes, widths, part);
  at.signature("BTHD");
  at.version(0, 0);
  at.skip(1);
  const uint64_t node_bytes = at.number(4);
  record_bytes_ = at.number(2);
  root_.depth = at.number(2);
  at.skip(2);
  root_.address = at.address();
  root_.records = at.number(2);
  at.require(record_bytes_ > 0 && node_bytes > kOverhead && root_.depth < 64,
             "its sizes are absurd");
  uint64_t total = (node_bytes - kOverhead) / record_bytes_;
  count_bytes_ = width_for(total);
  for (size_t depth = 1; depth <= root_.depth; ++depth) {
    const size_t pointer = pointer_bytes(depth);
    const uint64_t most = (node_bytes - kOverhead - pointer) / (record_bytes_ + pointer);
    total = (most + 1) * total + most;
    total_bytes_.push_back(width_for(total));
  }
}

size_t BTree2::pointer_bytes(size_t depth) const {
  return depth == 0 ? 0 : volume_.widths.address + count_bytes_ + total_bytes_[depth - 1];
}

Files::Node BTree2::read(Access& access, const Child& node) const {
  const size_t pointer = pointer_bytes(node.depth);
  const uint64_t size = kOverhead + pointer + node.records * (record_bytes_ + pointer);
  Files::Node bytes = access.checked(volume_, node.address, size, part_);
  Cursor(*bytes, {}, part_).signature(node.depth == 0 ? "BTLF" : "BTIN");
  return bytes;
}

Bytes BTree2::record(Bytes node, uint64_t number) const {
  return node.subspan(kPrefix + number * record_bytes_, record_bytes_);
}

BTree2::Child BTree2::child(Bytes bytes, const Child& node, uint64_t number) const {
  Cursor at(bytes, volume_.widths, part_);
  at.skip(kPrefix + node.records * record_bytes_ + number * pointer_bytes(node.depth));
  return {at.address(), at.number(count_bytes_), node.depth - 1};
}

void BTree2::for_each(Access& access, const std::function<void(Cursor)>& visit) const {
  if (root_.address == kNone) return;
  uint64_t total = 0;
  for (std::vector todo{root_}; !todo.empty();) {
    const Child node = todo.back();
    todo.pop_back();
    const Files::Node bytes = read(access, node);
    total += bytes->size();
    if (total > volume_.size) throw_damaged(part_, "its nodes overlap");
    for (uint64_t i = 0; i < node.records; ++i) visit({record(*bytes, i), volume_.widths, part_});
    for (uint64_t i = 0; node.depth > 0 && i <= node.records; ++i)
      todo.push_back(child(*bytes, node, i));
  }
}

Buffer BTree2::find(Access& access, const std::function<int(Cursor)>& compare) const {
  if (root_.address == kNone) return {};
  for (Child node = root_;;) {
    const Files::Node bytes = read(access, node);
    uint64_t low = 0;
    for (uint64_t high = node.records; low < high;) {
      const uint64_t middle = (low + high) / 2;
      const Bytes found = record(*bytes, middle);
      const int order = compare({found, volume_.widths, part_});
      if (order == 0) return {found.begin(), found.end()};
      order < 0 ? low = middle + 1 : high = middle;
    }
    if (node.depth == 0) return {};
    node = child(*bytes, node, low);
  }
}

}  // namespace safeio::hdf5
