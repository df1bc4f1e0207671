#include "image/jpeg/seeking_decoder.h"

#include "image/jpeg/leftover.h"
#include "image/jpeg/point_keeper.h"

namespace safeio::jpeg {

std::optional<View> SeekingDecoder::decode(Bytes file, const Frame& frame, Rect rect, int channels,
                                           int reduction, const JpegMemory& memory,
                                           Fingerprint& fingerprint, Scratch& pixels) {
  if (!prepare(file, frame)) return std::nullopt;
  painter_.start(frame, grid_.sampling, rect, channels, reduction, pixels);
  direct_to(painter_);

  const Rect window = painter_.window();
  PointKeeper keeper(window != Rect::whole(grid_.mcus) ? memory : JpegMemory{}, fingerprint);
  if (points_.unpack(keeper.find(pages_), grid_.mcus, window.bottom())) {
    walk_window();
    return painter_.result();
  }
  // A tight budget gives all files fewer entry points before it gives some files none.
  points_.plan(grid_.mcus, window.x, keeper.budget());
  walk_whole(painter_);
  if (keeper.budget() != 0) keeper.keep(points_.pack(), unexplained_bytes_ == 0);
  return painter_.result();
}

bool SeekingDecoder::read_all(Bytes file, const Frame& frame, BlockSink& sink) {
  if (!prepare(file, frame)) return false;
  direct_to(sink);
  points_.plan(grid_.mcus, 0, 0);
  walk_whole(sink);
  return true;
}

bool SeekingDecoder::prepare(Bytes file, const Frame& frame) {
  unexplained_bytes_ = 0;
  const std::optional<Grid> grid = frame.plain ? Grid::of(frame) : std::nullopt;
  if (!grid) return false;
  grid_ = *grid;

  scan_.block_count = 0;
  for (int c = 0; c < frame.component_count; ++c) {
    const Component& component = frame.components[c];
    // The chroma planes nearly always share their tables.
    const bool shared = c == 2 && component.dc_table == frame.components[1].dc_table &&
                        component.ac_table == frame.components[1].ac_table;
    HuffmanTable &dc = dc_tables_[shared ? 1 : c], &ac = ac_tables_[shared ? 1 : c];
    if (!dc.assign(frame.dc_tables[component.dc_table], true) ||
        !ac.assign(frame.ac_tables[component.ac_table], false)) {
      return false;
    }
    const Pairs* pairs = ac.pairs_for(shared ? 0 : file.size() - frame.scan_start);
    const Size blocks = grid_.blocks(c);
    for (int i = 0; i < blocks.width * blocks.height; ++i) {
      scan_.blocks[scan_.block_count++] = {&dc, &ac, c, blocks.width, i % blocks.width, pairs};
    }
  }
  scan_.data = &data_;
  scan_.restart_interval = frame.restart_interval;
  height_ = frame.header.size.height;
  return data_.assign(file.subspan(frame.scan_start), frame.restart_interval != 0);
}

void SeekingDecoder::direct_to(const BlockSink& sink) {
  for (int i = 0; i < scan_.block_count; ++i) {
    BlockSlot& slot = scan_.blocks[i];
    slot.row = sink.blocks(slot.component, slot.component == 0 ? i / grid_.sampling.width : 0);
    slot.last_kept = sink.last_needed(slot.component);
  }
}

void SeekingDecoder::walk_whole(BlockSink& sink) {
  const Rect window = sink.window();
  const int width = grid_.mcus.width;
  const int64_t interval = scan_.restart_interval;
  const std::vector<int>& marks = points_.columns();
  Cursor cursor;
  for (int row = 0; row < grid_.mcus.height; ++row) {
    const bool wanted = row >= window.y && row < window.bottom();
    const int begin = wanted ? window.x : width, end = wanted ? window.right() : width;
    auto mark = marks.begin();
    for (int column = 0; column < width;) {
      for (; mark != marks.end() && *mark == column; ++mark) points_.add(cursor.point);
      const int change = column < begin ? begin : column < end ? end : width;
      int count = std::min(change, mark != marks.end() ? *mark : width) - column;
      if (interval != 0)
        count = static_cast<int>(std::min<int64_t>(count, interval - cursor.mcu % interval));
      const bool inside = column >= begin && column < end;
      check(inside ? decode_mcus(scan_, cursor, count, column - begin)
                   : skip_mcus(scan_, cursor, count),
            cursor);
      column += count;
      if (interval != 0 && cursor.mcu % interval == 0) check_leftover(cursor);
    }
    if (wanted) sink.take_row(row);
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

void SeekingDecoder::walk_window() {
  const Rect window = painter_.window();
  for (int row = window.y; row < window.bottom(); ++row) {
    Cursor cursor = points_.before(row, window.x);
    check(skip_mcus(scan_, cursor, window.x - static_cast<int>(cursor.mcu % grid_.mcus.width)),
          cursor);
    check(decode_mcus(scan_, cursor, window.width, 0), cursor);
    painter_.take_row(row);
  }
}

void SeekingDecoder::check(ScanStatus status, const Cursor& cursor) const {
  if (status == ScanStatus::Good) return;
  const int64_t rows = cursor.mcu / grid_.mcus.width * 8 * grid_.sampling.height;
  const char* what = status == ScanStatus::Corrupt ? "the JPEG is damaged: its data makes no sense"
                     : data_.terminated()          ? "the JPEG has bytes missing: its data ends"
                                                   : "the JPEG ends";
  Error error = decode_error(cat(what, " after ", rows, " of ", height_, " rows"));
  if (status == ScanStatus::RanOut && !data_.terminated()) error.fault = Fault::CutShort;
  throw Error(error);
}

}  // namespace safeio::jpeg
