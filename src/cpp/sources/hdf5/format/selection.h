#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sources/hdf5/format/box.h"
#include "sources/hdf5/format/cursor.h"

namespace safeio::hdf5 {

/// Evenly spaced blocks along one axis.
struct Slab {
  uint64_t start = 0, stride = 1, block = 1;
  uint64_t length = 0;  ///< Of all the blocks together, or kNone. The last may be cut short.

  [[nodiscard]] uint64_t coordinate(uint64_t number) const {
    return start + number / block * stride + number % block;
  }
  /// How many of its coordinates lie below `end`.
  [[nodiscard]] uint64_t below(uint64_t end) const;
};

/// A selection as it is stored: all of a dataset, or some pieces with a Slab for each axis.
struct StoredSelection {
  explicit StoredSelection(Cursor& at);

  /// The one that has no end, if any.
  Slab* endless();

  bool all = false;
  std::vector<std::vector<Slab>> pieces;
};

/// Some elements of a dataset, which are numbered in C order.
class Selection {
 public:
  /// `stored` must have no endless axis. Nothing if it does not fit into `shape`.
  static std::optional<Selection> within(const StoredSelection& stored, const Dims& shape);

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] bool touches(const Box& box) const;

  /// Consecutive elements, by their first one's number here and its number in a box.
  struct Run {
    uint64_t number, in_box, count;
  };

  /// Adds the elements that lie in `box`.
  void add_runs(const Box& box, std::vector<Run>& runs) const { add_runs(box, 0, 0, 0, runs); }

  /// Calls `visit` with the boxes that make up `count` elements from the number `first` on.
  void for_boxes(uint64_t first, uint64_t count,
                 const std::function<void(const Box&)>& visit) const;

 private:
  using Pieces = std::span<const std::vector<Slab>>;

  Selection(Pieces pieces, size_t axis);
  void add_runs(const Box& box, size_t axis, uint64_t number, uint64_t in_box,
                std::vector<Run>& runs) const;
  [[nodiscard]] bool solid() const { return size_ == volume(bounds_.count); }

  // A tree with a level for each axis. These have an entry for each branch.
  std::vector<Slab> slabs_;
  std::vector<Selection> inner_;
  Dims firsts_;

  uint64_t size_ = 0;
  Box bounds_;  ///< Along this axis and the later ones.
};

}  // namespace safeio::hdf5
