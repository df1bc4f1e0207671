#pragma once

#include <optional>

#include "base/sample_store.h"
#include "image/jpeg/entropy.h"
#include "image/jpeg/painter.h"

namespace safeio::jpeg {

/// Decodes a rectangle of a plain JPEG (grey, 4:4:4, 4:2:2 or 4:2:0) to libjpeg-turbo's pixels,
/// with no allocation in the steady state. libjpeg cannot start in the middle of a scan; this can.
///
/// The first time, it goes through the whole scan, which finds any damage, and notes entry points
/// along each row of MCUs. Later, if the file's checksum is the same, it reads only from the entry
/// point before the rectangle to the rectangle's right edge, on the rectangle's rows.
class SeekingDecoder {
 public:
  /// Nothing if the file is not of that kind. Damage is a DecodeError. The entry points are kept
  /// in `store`, which may be null, under `position`.
  std::optional<View> decode(Bytes file, const Frame& frame, Rect rect, int channels, int reduction,
                             SampleStore* store, int64_t position, Scratch& pixels);

  /// Bytes that the last call found after the blocks, and that may or may not mean damage.
  [[nodiscard]] size_t unexplained_bytes() const { return unexplained_bytes_; }

 private:
  bool prepare(Bytes file, const Frame& frame);
  void walk_whole(int stride);
  void walk_window(const uint8_t* points, int stride);
  void check_leftover(Cursor cursor);
  [[nodiscard]] bool whole_mcus_follow(Cursor cursor) const;
  void check(ScanStatus status, const Cursor& cursor) const;

  std::array<HuffmanTable, 3> dc_tables_, ac_tables_;
  ScanData data_;
  Scan scan_;
  Painter painter_;
  Size sampling_, mcus_;
  int height_ = 0;
  size_t unexplained_bytes_ = 0;
  std::vector<EntryPoint> points_;
};

}  // namespace safeio::jpeg
