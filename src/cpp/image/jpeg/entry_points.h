#pragma once

#include "image/jpeg/entropy.h"
#include "image/view.h"

namespace safeio::jpeg {

/// The places in one JPEG's scan at which decoding can start: the same few columns in each row of
/// MCUs. Their packed form is stored on disk too, so a change to it needs a new `kVersion`.
class EntryPoints {
 public:
  static constexpr int kVersion = 1;

  /// Forgets all points, and chooses as many columns as are worth having and fit about `budget`
  /// bytes. One is `first_needed` if there is room, since many recipes always crop alike.
  void plan(Size mcus, int first_needed, size_t budget);

  /// In rising order, from 0.
  [[nodiscard]] const std::vector<int>& columns() const { return columns_; }

  /// Takes the point for the next of the columns, row after row.
  void add(EntryPoint point) { points_.push_back(point); }

  /// Where to start for an MCU: at it or before it, in its row.
  [[nodiscard]] Cursor before(int row, int column) const;

  /// The points in few bytes, valid until the next call.
  Bytes pack();

  /// Takes the points down to row `bottom` from what `pack` gave. False if that is not well formed,
  /// or not for so many MCUs.
  bool unpack(Bytes packed, Size mcus, int bottom);

 private:
  Size mcus_;
  std::vector<int> columns_;
  std::vector<EntryPoint> points_;
  std::vector<uint8_t> packed_;
};

}  // namespace safeio::jpeg
