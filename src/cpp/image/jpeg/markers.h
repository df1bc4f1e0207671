#pragma once

#include "image/codecs/codec.h"

namespace safeio::jpeg {

struct Component {
  int id = 0;
  int across = 1, down = 1;  ///< Sampling factors.
  int quantiser = 0;
  int dc_table = 0, ac_table = 0;
};

/// What a JPEG says up to the start of its first scan. The spans point into the file.
struct Frame {
  ImageHeader header;
  int component_count = 0;
  std::array<Component, 4> components;
  std::array<Bytes, 4> quantisers;            ///< 64 values in zigzag order, of one byte or of two.
  std::array<Bytes, 4> dc_tables, ac_tables;  ///< 16 counts, then the symbols.
  int restart_interval = 0;
  size_t scan_start = 0;
  bool progressive = false, lossless = false;
  /// Whether it is plain in every way: 8-bit sequential Huffman, grey or YCbCr, in one scan, with
  /// nothing irregular among its markers.
  bool plain = true;
};

/// The file without a long run of zeros at its end. A download into space that was set aside leaves
/// one when it stops, and zeros pass for blocks.
Bytes without_zero_tail(Bytes file, const Frame& frame);

/// The file up to a segment in the middle of which it ends, if there is one.
Bytes without_cut_segment(Bytes file);

/// Reads the markers, or throws a DecodeError or LimitError.
Frame read_frame(Bytes file, const Limits& limits);

}  // namespace safeio::jpeg
