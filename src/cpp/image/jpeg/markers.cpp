#include "image/jpeg/markers.h"

#include <numeric>

namespace safeio::jpeg {
namespace {

enum Marker {
  kBaseline = 0xC0,
  kExtended = 0xC1,
  kHuffmanTables = 0xC4,
  kReserved = 0xC8,
  kArithmeticTables = 0xCC,
  kLastFrame = 0xCF,
  kFirstRestart = 0xD0,
  kEndOfImage = 0xD9,
  kStartOfScan = 0xDA,
  kQuantisers = 0xDB,
  kRestartInterval = 0xDD,
  kJfif = 0xE0,
  kExif = 0xE1,
  kAdobe = 0xEE,
  kLastApplication = 0xEF,
  kComment = 0xFE
};

void read_size(Bytes body, const Limits& limits, Frame& frame) {
  if (frame.component_count != 0 || body.size() < 6 || body[5] < 1 || body[5] > 4 ||
      body.size() != 6 + size_t{3} * body[5]) {
    throw decode_error("the JPEG's frame header is damaged");
  }
  frame.header.with_bits(body[0]).bits = body[0];
  frame.header.size = claimed_size("JPEG", load_be16(&body[3]), load_be16(&body[1]), limits);
  frame.component_count = body[5];
  frame.header.bands = frame.header.channels = frame.component_count == 1 ? 1 : 3;
  for (int i = 0; i < frame.component_count; ++i) {
    const uint8_t* entry = &body[6 + 3 * i];
    frame.components[i] = {entry[0], entry[1] >> 4, entry[1] & 15, entry[2]};
  }
}

bool read_quantisers(Bytes body, Frame& frame) {
  while (!body.empty()) {
    const size_t number = body[0] & 15, size = body[0] >> 4 == 0 ? 64 : 128;
    if (number > 3 || body.size() <= size) return false;
    frame.quantisers[number] = body.subspan(1, size);
    body = body.subspan(1 + size);
  }
  return true;
}

bool read_huffman_tables(Bytes body, Frame& frame) {
  while (!body.empty()) {
    if (body.size() < 17 || (body[0] & ~0x13) != 0) return false;
    const size_t size = std::accumulate(&body[1], &body[1] + 16, size_t{16});
    if (size > 16 + 256 || body.size() <= size) return false;
    (body[0] >> 4 == 0 ? frame.dc_tables : frame.ac_tables)[body[0] & 3] = body.subspan(1, size);
    body = body.subspan(1 + size);
  }
  return true;
}

bool read_scan(Bytes body, Frame& frame) {
  const size_t count = frame.component_count;
  if (body.size() != 4 + 2 * count || body[0] != count) return false;
  for (size_t i = 0; i < count; ++i) {
    Component& component = frame.components[i];
    component.dc_table = body[2 + 2 * i] >> 4;
    component.ac_table = body[2 + 2 * i] & 15;
    if (body[1 + 2 * i] != component.id || (i > 0 && component.id <= frame.components[i - 1].id) ||
        std::max({component.dc_table, component.ac_table, component.quantiser}) > 3) {
      return false;
    }
  }
  return true;
}

struct Outline {
  uint64_t scans = 0;
  size_t whole_bytes = 0;  ///< All but a last segment that is cut short.
};

/// Goes through the markers in `rest`, which does not start inside a segment.
Outline outline(Bytes rest) {
  uint64_t scans = 0;
  for (size_t at = 0;
       (at = as_text(rest).find('\xFF', at)) < rest.size() && at + 2 <= rest.size();) {
    const int marker = rest[at + 1];
    if (marker == kEndOfImage) break;
    const bool has_body =
        marker >= kBaseline && marker != 0xFF && (marker < kFirstRestart || marker > kEndOfImage);
    if (has_body && (at + 4 > rest.size() || at + 2 + load_be16(&rest[at + 2]) > rest.size())) {
      return {scans, at};
    }
    if (marker == kStartOfScan) ++scans;
    at += has_body ? 2 + load_be16(&rest[at + 2]) : 1;
  }
  return {scans, rest.size()};
}

/// Refuses a file with too many scans before any is decoded. `rest` follows the first one's header.
void limit_scans(Bytes rest, const Limits& limits) {
  const uint64_t scans = 1 + outline(rest).scans;
  if (scans > limits.scans)
    throw_past_limit(cat("the JPEG has ", with_commas(scans), " scans"), "scans", limits.scans);
}

}  // namespace

Bytes without_zero_tail(Bytes file, const Frame& frame) {
  constexpr size_t kLongRun = 64;
  // One zero may belong to a stuffed byte.
  const size_t kept = std::max(as_text(file).find_last_not_of('\0') + 2, frame.scan_start);
  return kept + kLongRun <= file.size() ? file.first(kept) : file;
}

Bytes without_cut_segment(Bytes file) { return file.first(outline(file).whole_bytes); }

Frame read_frame(Bytes file, const Limits& limits) {
  Frame frame{.header = {.format = "JPEG"}};
  bool jfif = false, exif = false;
  int adobe_transform = -1;
  for (size_t at = 2;;) {
    // Stray bytes between segments are harmless, and libjpeg steps over them too.
    while (at + 1 < file.size() &&
           (file[at] != 0xFF || file[at + 1] == 0xFF || file[at + 1] == 0)) {
      ++at;
    }
    if (at + 4 > file.size()) break;
    const int marker = file[at + 1];
    if (marker == kEndOfImage) throw decode_error("the JPEG holds no image data");
    if (marker == 1 || (marker >= kFirstRestart && marker < kEndOfImage)) {
      frame.plain = false;
      at += 2;
      continue;
    }
    const size_t length = std::max(load_be16(&file[at + 2]), 2U);
    frame.plain &= length == load_be16(&file[at + 2]);
    if (at + 2 + length > file.size()) break;
    const Bytes body = file.subspan(at + 4, length - 2);
    const std::string_view text = as_text(body);
    at += 2 + length;

    if (marker == kStartOfScan) {
      if (frame.component_count == 0) throw decode_error("the JPEG has no frame header");
      const bool ycc =
          jfif || (adobe_transform < 0 ? frame.components[0].id != 'R' : adobe_transform == 1);
      frame.plain = frame.plain && read_scan(body, frame) && frame.header.bits == 8 &&
                    (frame.component_count == 1 || (frame.component_count == 3 && ycc));
      frame.scan_start = at;
      if (!frame.plain) limit_scans(file.subspan(at), limits);
      return frame;
    }
    if (marker == kHuffmanTables) {
      frame.plain &= read_huffman_tables(body, frame);
    } else if (marker >= kBaseline && marker <= kLastFrame && marker != kReserved &&
               marker != kArithmeticTables) {
      read_size(body, limits, frame);
      frame.plain &= marker <= kExtended;
      frame.progressive = marker % 4 == 2;
      frame.lossless = marker % 4 == 3;
      // With Huffman codes a block takes a bit or more, and there is one for every 128 pixels.
      const Size size = frame.header.size;
      if (marker < kReserved) require_room("JPEG", size, file.size(), size.area() / 128 / 8);
    } else if (marker == kQuantisers) {
      frame.plain &= read_quantisers(body, frame);
    } else if (marker == kRestartInterval && body.size() == 2) {
      frame.restart_interval = static_cast<int>(load_be16(body.data()));
    } else if (marker == kJfif && body.size() >= 14 && text.starts_with("JFIF") && body[4] == 0) {
      jfif = true;
    } else if (marker == kAdobe && body.size() >= 12 && text.starts_with("Adobe")) {
      adobe_transform = body[11];
    } else if (marker == kExif && !exif && text.starts_with("Exif")) {
      frame.header.orientation = exif_orientation(body);
      exif = true;
    } else if (marker != kComment && (marker < kJfif || marker > kLastApplication)) {
      frame.plain = false;
    }
  }
  throw decode_error(
      cat("the JPEG ends inside its header, after ", with_commas(file.size()), " bytes"));
}

}  // namespace safeio::jpeg
