#pragma once

#include <optional>

#include "image/jpeg/entry_points.h"
#include "image/jpeg/fingerprint.h"
#include "image/jpeg/memory.h"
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
  /// Nothing if the file is not of that kind. Damage is a DecodeError.
  std::optional<View> decode(Bytes file, const Frame& frame, Rect rect, int channels, int reduction,
                             const JpegMemory& memory, Fingerprint& fingerprint, Scratch& pixels);

  /// Goes through the whole scan for `sink`. False if the file is not of that kind.
  bool read_all(Bytes file, const Frame& frame, BlockSink& sink);

  /// Bytes that the last call found after the blocks, and that may or may not mean damage.
  [[nodiscard]] size_t unexplained_bytes() const { return unexplained_bytes_; }

 private:
  bool prepare(Bytes file, const Frame& frame);
  void direct_to(const BlockSink& sink);
  void walk_whole(BlockSink& sink);
  void walk_window();
  void check_leftover(Cursor cursor);
  [[nodiscard]] bool whole_mcus_follow(Cursor cursor) const;
  void check(ScanStatus status, const Cursor& cursor) const;

  std::array<HuffmanTable, 3> dc_tables_, ac_tables_;
  ScanData data_;
  Scan scan_;
  Painter painter_;
  Grid grid_;
  int height_ = 0;
  size_t unexplained_bytes_ = 0;
  EntryPoints points_;
  Scratch pages_;
};

}  // namespace safeio::jpeg
