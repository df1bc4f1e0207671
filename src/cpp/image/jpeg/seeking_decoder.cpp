#include "image/jpeg/seeking_decoder.h"

#include <libdeflate.h>

#include "image/jpeg/idct.h"
#include "image/jpeg/leftover.h"

namespace safeio::jpeg {
namespace {

/// Leads a file's stored entry points: one for every `stride` MCUs of each row.
struct IndexHead {
  uint32_t checksum;
  int32_t stride;
};

/// Closer entry points save little: most crops start within this many MCUs of the left edge.
constexpr int kClosestStride = 32;

size_t index_bytes(Size mcus, int stride) {
  return sizeof(IndexHead) +
         sizeof(EntryPoint) * mcus.height * ((mcus.width + stride - 1) / stride);
}

}  // namespace

std::optional<View> SeekingDecoder::decode(Bytes file, const Frame& frame, Rect rect, int channels,
                                           int reduction, SampleStore* store, int64_t position,
                                           Scratch& pixels) {
  unexplained_bytes_ = 0;
  if (!prepare(file, frame)) return std::nullopt;
  painter_.start(frame, sampling_, rect, channels, reduction, pixels);
  for (int i = 0; i < scan_.block_count; ++i) {
    BlockSlot& slot = scan_.blocks[i];
    slot.row = painter_.blocks(slot.component, slot.component == 0 ? i / sampling_.width : 0);
    slot.last_kept = painter_.last_needed(slot.component);
  }

  const auto checksum = [&] { return libdeflate_crc32(0, file.data(), file.size()); };
  const bool seeks = store != nullptr && painter_.window() != Rect::whole(mcus_);
  const Bytes known = seeks ? store->find(position) : Bytes{};
  if (!known.empty()) {
    const auto head = load<IndexHead>(known.data());
    if (known.size() == index_bytes(mcus_, head.stride) && head.checksum == checksum()) {
      walk_window(known.data() + sizeof head, head.stride);
      return painter_.result();
    }
  }

  // A tight budget gives all files fewer entry points before it gives some files none.
  int stride = seeks ? kClosestStride : mcus_.width;
  while (stride < mcus_.width && index_bytes(mcus_, stride) > store->share()) stride *= 2;
  walk_whole(stride);
  if (seeks && known.empty() && store->has_room(index_bytes(mcus_, stride))) {
    const IndexHead head{checksum(), stride};
    store->insert(
        position, {reinterpret_cast<const uint8_t*>(&head), sizeof head},
        {reinterpret_cast<const uint8_t*>(points_.data()), points_.size() * sizeof(EntryPoint)});
  }
  return painter_.result();
}

bool SeekingDecoder::prepare(Bytes file, const Frame& frame) {
  if (!frame.plain || !has_vector_kernels()) return false;
  const Size size = frame.header.size;
  constexpr int kLongestSide = 65500;  // libjpeg's own limit.
  if (std::max(size.width, size.height) > kLongestSide) return false;
  sampling_ = {frame.components[0].across, frame.components[0].down};
  if (sampling_.height < 1 || sampling_.height > sampling_.width || sampling_.width > 2)
    return false;
  if (frame.component_count == 1) sampling_ = {1, 1};
  // libjpeg upsamples a plane of one or two samples across in another way.
  if (sampling_.width == 2 && size.width <= 4) return false;

  scan_.block_count = 0;
  for (int c = 0; c < frame.component_count; ++c) {
    const Component& component = frame.components[c];
    if (c > 0 && (component.across != 1 || component.down != 1)) return false;
    if (frame.quantisers[component.quantiser].empty()) return false;
    // The chroma planes nearly always share their tables.
    const bool shared = c == 2 && component.dc_table == frame.components[1].dc_table &&
                        component.ac_table == frame.components[1].ac_table;
    HuffmanTable &dc = dc_tables_[shared ? 1 : c], &ac = ac_tables_[shared ? 1 : c];
    if (!dc.assign(frame.dc_tables[component.dc_table], true) ||
        !ac.assign(frame.ac_tables[component.ac_table], false)) {
      return false;
    }
    const Size blocks = c == 0 ? sampling_ : Size{1, 1};
    for (int i = 0; i < blocks.width * blocks.height; ++i) {
      scan_.blocks[scan_.block_count++] = {&dc, &ac, c, blocks.width, i % blocks.width};
    }
  }
  scan_.data = &data_;
  scan_.restart_interval = frame.restart_interval;
  height_ = size.height;
  mcus_ = {(size.width - 1) / (8 * sampling_.width) + 1,
           (size.height - 1) / (8 * sampling_.height) + 1};
  return data_.assign(file.subspan(frame.scan_start), frame.restart_interval != 0);
}

void SeekingDecoder::walk_whole(int stride) {
  const Rect window = painter_.window();
  const int64_t interval = scan_.restart_interval;
  points_.clear();
  Cursor cursor;
  for (int row = 0; row < mcus_.height; ++row) {
    const bool wanted = row >= window.y && row < window.bottom();
    const int begin = wanted ? window.x : mcus_.width, end = wanted ? window.right() : mcus_.width;
    for (int column = 0; column < mcus_.width;) {
      if (column % stride == 0) points_.push_back(cursor.point);
      const int change = column < begin ? begin : column < end ? end : mcus_.width;
      int count = std::min(change - column, stride - column % stride);
      if (interval != 0)
        count = static_cast<int>(std::min<int64_t>(count, interval - cursor.mcu % interval));
      const bool inside = column >= begin && column < end;
      check(inside ? decode_mcus(scan_, cursor, count, column - begin)
                   : skip_mcus(scan_, cursor, count),
            cursor);
      column += count;
      if (interval != 0 && cursor.mcu % interval == 0) check_leftover(cursor);
    }
    if (wanted) painter_.paint(row);
  }
  if (interval == 0 || cursor.mcu % interval != 0) check_leftover(cursor);
}

/// Judges what lies between the last block of the scan, or of a restart interval, and its marker.
void SeekingDecoder::check_leftover(Cursor cursor) {
  const int64_t interval = scan_.restart_interval;
  const uint32_t bit = cursor.point.bit;
  const uint32_t end = data_.interval_ends()[interval == 0 ? 0 : (cursor.mcu - 1) / interval];
  const Bytes spare(data_.data() + (bit + 7) / 8, data_.data() + end / 8);
  // Without an end marker, anything may have been appended.
  if (spare.empty() || !data_.terminated() || (spare.size() > 4 && is_padding(spare))) return;
  // An encoder fills its last byte with ones, or seldom with zeros.
  const int ones = (1 << -bit % 8) - 1, filling = data_.data()[bit / 8] & ones;
  const bool filled = filling == ones || filling == 0, surely_filled = filling == ones && ones >= 7;
  const auto goes_on = [&] { return interval == 0 && whole_mcus_follow(cursor); };
  const bool few = spare.size() <= kFewBytes;
  if (few ? !filled && goes_on() : !filled || (!surely_filled && goes_on())) {
    throw leftover_error(spare.size());
  }
  if (!few) unexplained_bytes_ += spare.size();
}

/// Whether the rest of the scan is MCUs that end as a scan does, which junk is not.
bool SeekingDecoder::whole_mcus_follow(Cursor cursor) const {
  const uint32_t end = data_.interval_ends()[0];
  while (skip_mcus(scan_, cursor, 1) == ScanStatus::Good) {
    const uint32_t rest = end - cursor.point.bit;
    if (rest < 8 && (~data_.data()[end / 8 - 1] & ((1 << rest) - 1)) == 0) return true;
  }
  return false;
}

void SeekingDecoder::walk_window(const uint8_t* points, int stride) {
  const Rect window = painter_.window();
  const size_t points_a_row = (mcus_.width + stride - 1) / stride;
  for (int row = window.y; row < window.bottom(); ++row) {
    const size_t point = row * points_a_row + window.x / stride;
    Cursor cursor{load<EntryPoint>(points + point * sizeof(EntryPoint)),
                  int64_t{row} * mcus_.width + window.x - window.x % stride};
    check(skip_mcus(scan_, cursor, window.x % stride), cursor);
    check(decode_mcus(scan_, cursor, window.width, 0), cursor);
    painter_.paint(row);
  }
}

void SeekingDecoder::check(ScanStatus status, const Cursor& cursor) const {
  if (status == ScanStatus::Good) return;
  const int64_t rows = cursor.mcu / mcus_.width * 8 * sampling_.height;
  const char* what = status == ScanStatus::Corrupt ? "the JPEG is damaged: its data makes no sense"
                     : data_.terminated()          ? "the JPEG has bytes missing: its data ends"
                                                   : "the JPEG ends";
  Error error = decode_error(cat(what, " after ", rows, " of ", height_, " rows"));
  if (status == ScanStatus::RanOut && !data_.terminated()) error.fault = Fault::CutShort;
  throw Error(error);
}

}  // namespace safeio::jpeg
