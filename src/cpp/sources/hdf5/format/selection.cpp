#include "sources/hdf5/format/selection.h"

#include <algorithm>

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kSelection = "mapping of a virtual dataset";
constexpr uint64_t kLongest = uint64_t{1} << 62;

Slab parse_slab(Cursor& at, size_t width) {
  Slab slab{at.number(width), at.number(width)};
  const uint64_t count = at.number_or_none(width);
  slab.block = at.number_or_none(width);
  const bool endless = count == kNone || slab.block == kNone;
  slab.length = endless ? kNone : times(count, slab.block);
  if (count == 1) slab.stride = slab.block = std::min(slab.block, kLongest);
  at.require(slab.block > 0 && slab.block <= slab.stride && slab.stride <= kLongest &&
                 slab.start < kLongest && (endless || times(count, slab.stride) <= kLongest),
             "its blocks overlap, or lie too far out");
  return slab;
}

}  // namespace

uint64_t Slab::below(uint64_t end) const {
  if (end <= start) return 0;
  return std::min(length, (end - start) / stride * block + std::min((end - start) % stride, block));
}

StoredSelection::StoredSelection(Cursor& at) {
  enum { kNothing, kPoints, kSlabs, kAll };
  const uint64_t kind = at.number(4), version = at.number(4);
  at.require(kind <= kAll && kind != kPoints && version >= 1 && version <= 3,
             "it is of an unknown kind");
  all = kind == kAll;
  if (version == 1) at.skip(8);
  if (kind != kSlabs) return;
  const bool regular = version > 1 && (at.byte() & 1) != 0;
  if (version == 2) at.skip(4);
  const size_t width = version == 3 ? at.byte() : 4 * version, rank = at.number(4);
  at.require(width > 0 && rank > 0 && rank <= kMostAxes, "its sizes are absurd");
  for (uint64_t left = regular ? 1 : at.number(width); left > 0; --left) {
    std::vector<Slab>& piece = pieces.emplace_back(rank);
    for (Slab& slab : piece) slab = regular ? parse_slab(at, width) : Slab{at.number(width)};
    for (size_t i = 0; !regular && i < rank; ++i) {
      const uint64_t last = at.number(width);
      at.require(last >= piece[i].start && last < kLongest, "a block ends before it starts");
      piece[i].length = piece[i].block = piece[i].stride = last - piece[i].start + 1;
    }
  }
}

Slab* StoredSelection::endless() {
  if (pieces.size() != 1) return nullptr;
  const auto found = std::ranges::find(pieces[0], kNone, &Slab::length);
  return found == pieces[0].end() ? nullptr : &*found;
}

std::optional<Selection> Selection::within(const StoredSelection& stored, const Dims& shape) {
  std::vector<std::vector<Slab>> pieces = stored.pieces;
  if (stored.all) {
    pieces.emplace_back();
    for (const uint64_t side : shape) pieces[0].push_back({0, side, side, side});
  }
  std::erase_if(pieces,
                [](const auto& piece) { return std::ranges::count(piece, 0, &Slab::length) > 0; });
  for (const auto& piece : pieces) {
    if (piece.size() != shape.size()) return std::nullopt;
    for (size_t i = 0; i < shape.size(); ++i) {
      if (piece[i].below(shape[i]) != piece[i].length) return std::nullopt;
    }
  }
  return Selection(pieces, 0);
}

// HDF5 lists the pieces in the order of such a tree.
Selection::Selection(Pieces pieces, size_t axis) {
  if (pieces.empty()) return;
  const size_t rank = pieces[0].size() - axis;
  if (rank == 0) {
    size_ = 1;
    return;
  }
  Dims low(rank, kNone), high(rank);
  while (!pieces.empty()) {
    const Slab slab = pieces[0][axis];
    size_t count = 1;
    while (count < pieces.size() && pieces[count][axis].start == slab.start &&
           pieces[count][axis].length == slab.length) {
      ++count;
    }
    if (slab.start < high[0]) throw_damaged(kSelection, "its blocks are out of order");
    inner_.push_back(Selection(pieces.first(count), axis + 1));
    slabs_.push_back(
        slab.stride == slab.block ? Slab{slab.start, slab.length, slab.length, slab.length} : slab);
    firsts_.push_back(size_);
    size_ += std::min(times(slab.length, inner_.back().size_), kLongest);
    if (size_ >= kLongest) throw_damaged(kSelection, "it has too many elements");
    low[0] = slabs_[0].start;
    high[0] = slab.coordinate(slab.length - 1) + 1;
    for (size_t i = 1; i < rank; ++i) {
      const Box& bounds = inner_.back().bounds_;
      low[i] = std::min(low[i], bounds.start[i - 1]);
      high[i] = std::max(high[i], bounds.start[i - 1] + bounds.count[i - 1]);
    }
    pieces = pieces.subspan(count);
  }
  for (size_t i = 0; i < rank; ++i) high[i] -= low[i];
  bounds_ = {std::move(low), std::move(high)};
}

bool Selection::touches(const Box& box) const {
  for (size_t i = 0; i < bounds_.start.size(); ++i) {
    if (box.start[i] >= bounds_.start[i] + bounds_.count[i]) return false;
    if (bounds_.start[i] >= box.start[i] + box.count[i]) return false;
  }
  return size_ > 0;
}

void Selection::add_runs(const Box& box, size_t axis, uint64_t number, uint64_t in_box,
                         std::vector<Run>& runs) const {
  const auto add = [&](Run run) {
    if (!runs.empty() && runs.back().number + runs.back().count == run.number &&
        runs.back().in_box + runs.back().count == run.in_box) {
      runs.back().count += run.count;
    } else {
      runs.push_back(run);
    }
  };
  if (axis == box.start.size()) return add({number, in_box, 1});
  const uint64_t start = box.start[axis], end = start + box.count[axis];
  const auto later = [&](const Dims& sides) { return std::span(sides).subspan(axis + 1); };
  const auto is_before = [&](const Slab& slab) { return slab.below(start) == slab.length; };
  size_t i = std::ranges::partition_point(slabs_, is_before) - slabs_.begin();
  for (; i < slabs_.size() && slabs_[i].start < end; ++i) {
    const Slab& slab = slabs_[i];
    const Selection& inner = inner_[i];
    const bool whole = inner.solid() && std::ranges::equal(inner.bounds_.start, later(box.start)) &&
                       std::ranges::equal(inner.bounds_.count, later(box.count));
    for (uint64_t at = slab.below(start), last = slab.below(end); at < last;) {
      const uint64_t first = number + firsts_[i] + at * inner.size_;
      const uint64_t place = in_box * box.count[axis] + slab.coordinate(at) - start;
      const uint64_t count = whole ? std::min(last - at, slab.block - at % slab.block) : 1;
      whole ? add({first, place * inner.size_, count * inner.size_})
            : inner.add_runs(box, axis + 1, first, place, runs);
      at += count;
    }
  }
}

void Selection::for_boxes(uint64_t first, uint64_t count,
                          const std::function<void(const Box&)>& visit) const {
  for (Box box; count > 0; box = {}) {
    const Selection* node = this;
    for (uint64_t rest = first; !node->slabs_.empty();) {
      const size_t i = std::ranges::upper_bound(node->firsts_, rest) - node->firsts_.begin() - 1;
      const Slab& slab = node->slabs_[i];
      rest -= node->firsts_[i];
      node = &node->inner_[i];
      const uint64_t at = rest / node->size_;
      rest %= node->size_;
      const bool whole = rest == 0 && count >= node->size_ && node->solid();
      box.start.push_back(slab.coordinate(at));
      box.count.push_back(
          whole ? std::min({count / node->size_, slab.block - at % slab.block, slab.length - at})
                : 1);
      if (whole) break;
    }
    box.start.insert(box.start.end(), node->bounds_.start.begin(), node->bounds_.start.end());
    box.count.insert(box.count.end(), node->bounds_.count.begin(), node->bounds_.count.end());
    visit(box);
    first += volume(box.count);
    count -= volume(box.count);
  }
}

}  // namespace safeio::hdf5
