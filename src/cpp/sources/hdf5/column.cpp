#include "sources/hdf5/column.h"

#include <algorithm>
#include <limits>

#include "storage/wishes.h"

namespace safeio::hdf5 {
namespace {

constexpr uint64_t kEndless = std::numeric_limits<int64_t>::max();
/// For rows as short as this, the system call costs far more than the bytes.
constexpr uint64_t kShortRow = 1024;

}  // namespace

void Column::append(Part part) {
  if (part.rows() > kEndless - static_cast<uint64_t>(size()))
    throw Error(ErrorKind::Format, "the dataset's header is damaged: it claims over 2^63 rows");
  starts_.push_back(size() + static_cast<int64_t>(part.rows()));
  parts_.push_back(std::move(part));
}

uint64_t Column::bytes_of_short_rows() const {
  uint64_t total = 0;
  for (const Part& part : parts_) {
    if (row_bytes() > kShortRow || !part.is_verbatim() || part.banded()) continue;
    const uint64_t bytes = part.rows() * row_bytes();
    total += bytes + (bytes / (kTileBytes - kShortRow) + 1) * BlockCache::kOverhead;
  }
  return total;
}

void Column::keep_short_rows(uint64_t most_bytes) {
  const uint64_t overhead = parts_.size() * BlockCache::kOverhead;
  if (row_bytes() > kShortRow || overhead > most_bytes) return;
  if (volume({static_cast<uint64_t>(size())}, row_bytes()) > most_bytes - overhead) return;
  for (Part& part : parts_) part.read_in_bands();
}

uint64_t Column::bytes_to_keep_all() const {
  uint64_t total = 0;
  for (const Part& part : parts_) {
    if (!part.banded()) continue;
    const uint64_t bands = divide_up(part.rows(), part.band_rows());
    for (const uint64_t bytes :
         {volume({part.rows()}, row_bytes()), volume({bands}, BlockCache::kOverhead)}) {
      total = std::min(total + std::min(bytes, kEndless), kEndless);
    }
  }
  return total;
}

void Column::set_budget(uint64_t bytes) {
  cache_.set_budget(bytes);
  // Leave room for two blocks to be shuffled together, and some to spare.
  keeps_all_ = bytes >= bytes_to_keep_all();
  most_block_rows_ = keeps_all_ ? kEndless : bytes / 5 * 2 / row_bytes();
  most_block_rows_ = std::max<uint64_t>(most_block_rows_, 1);
  if (!keeps_all_ || bytes == 0) return;
  for (const Part& part : parts_) {
    const uint64_t blocks = part.banded() ? divide_up(part.rows(), part.band_rows()) : 0;
    kept_.emplace_back(blocks <= 1 << 22 ? blocks : 0);  // A header may claim any number.
  }
}

std::pair<std::atomic<const uint8_t*>*, uint64_t> Column::note_of(int64_t position) const {
  if (kept_.empty()) return {};
  const size_t number = part_number(position);
  if (kept_[number].empty()) return {};
  const uint64_t row = position - starts_[number], rows = parts_[number].band_rows();
  return {&kept_[number][row / rows], row % rows};
}

const uint8_t* Column::kept_row(int64_t position) const {
  const auto [note, row] = note_of(position);
  const uint8_t* rows = note != nullptr ? note->load(std::memory_order_acquire) : nullptr;
  return rows != nullptr ? rows + row * row_bytes() : nullptr;
}

size_t Column::part_number(int64_t position) const {
  return static_cast<size_t>(std::ranges::upper_bound(starts_, position) - starts_.begin() - 1);
}

std::pair<const Part&, uint64_t> Column::find(int64_t position) const {
  const size_t number = part_number(position);
  return {parts_[number], position - starts_[number]};
}

uint64_t Column::block_rows(const Part& part) const {
  if (!part.banded()) return 1;
  if (part.band_rows() <= most_block_rows_) return part.band_rows();
  return divide_up(part.band_rows(), divide_up(part.band_rows(), most_block_rows_));
}

Rows Column::block_of(const Part& part, uint64_t row) const {
  const uint64_t most = block_rows(part), in_band = row % part.band_rows();
  const uint64_t first = row - in_band % most;
  const uint64_t band_end = std::min(row - in_band + part.band_rows(), part.rows());
  return {first, std::min(most, band_end - first)};
}

BlockCache::Pin Column::load(const Part& part, Rows rows, int64_t first, Workbench& bench) const {
  BlockCache::Pin block = cache_.get(first, rows.count * row_bytes(), part.tiles_across());
  block->help([&](uint64_t tile, uint8_t* memory) {
    part.read_tile(rows, tile, memory, bench);
    bench.verify();
  });
  return block;
}

void Column::load_ahead(const Block& awaited, int64_t next, Workbench& bench) const {
  constexpr int kMostBlocks = 16;
  uint64_t bytes = 0;
  for (int i = 0; i < kMostBlocks && next < size() && !awaited.ready(); ++i) {
    const auto [part, row] = find(next);
    if (block_rows(part) == 1) return;
    const Rows rows = block_of(part, row);
    bytes += rows.count * row_bytes();
    if (bytes > cache_.budget() / 2) return;
    load(part, rows, next, bench);
    next += static_cast<int64_t>(rows.count);
  }
}

void Column::read(std::span<const int64_t> positions, uint8_t* into, bool in_order,
                  Workbench& bench) const {
  const uint64_t bytes = row_bytes();
  if (cropped_) cropped_ = false;
  for (size_t done = 0, count = 0; done < positions.size(); done += count, into += count * bytes) {
    const int64_t position = positions[done];
    if (const uint8_t* kept = in_order ? nullptr : kept_row(position)) {
      constexpr size_t kAhead = 4, kLine = 64;
      const uint8_t* soon = kept_row(positions[std::min(done + kAhead, positions.size() - 1)]);
      for (size_t at = 0; soon != nullptr && at < std::min(bytes, kShortRow); at += kLine)
        __builtin_prefetch(soon + at);
      std::memcpy(into, kept, bytes);
      count = 1;
      continue;
    }
    const auto [part, row] = find(position);
    const bool cached = block_rows(part) > 1;
    const Rows within = cached ? block_of(part, row) : Rows{0, part.rows()};
    const size_t most = std::min(positions.size() - done, within.first + within.count - row);
    count = 1;
    while (count < most && positions[done + count] == positions[done + count - 1] + 1) ++count;
    if (!cached) {
      part.read({row, count}, into, bench);
      continue;
    }
    const int64_t first = position - static_cast<int64_t>(row - within.first);
    const BlockCache::Pin block = load(part, within, first, bench);
    if (in_order) load_ahead(*block, first + static_cast<int64_t>(within.count), bench);
    if (const uint8_t* rows = block->rows()) {
      if (auto* note = note_of(position).first) note->store(rows, std::memory_order_release);
      std::memcpy(into, rows + (row - within.first) * bytes, count * bytes);
    } else {
      part.read({row, count}, into, bench);
    }
  }
}

/// Whether an epoch costs less if each row's region takes its few tiles for itself. Blocks that all
/// fit are read once for all epochs, so they win once the regions have cost as much.
bool Column::is_cheaper_alone(const Part& part, Rows block, uint64_t tiles) const {
  if (times(tiles, block.count) >= part.tiles_across()) return false;
  const uint64_t all = times(divide_up(size(), part.band_rows()), part.tiles_across());
  return !keeps_all_ || (tiles_for_regions_ += tiles) <= all;
}

void Column::read_region(int64_t position, const Region& region, uint8_t* into,
                         Workbench& bench) const {
  const auto [part, row] = find(position);
  const Box box = part.box_of(row, region);
  if (volume(box.count) == 0) return;
  if (block_rows(part) > 1) {
    const Rows rows = block_of(part, row);
    const int64_t first = position - static_cast<int64_t>(row - rows.first);
    if (cache_.holds(first) || !is_cheaper_alone(part, rows, part.tiles_in(box))) {
      if (cropped_) cropped_ = false;
      const BlockCache::Pin block = load(part, rows, first, bench);
      if (const uint8_t* memory = block->rows())
        return part.copy_region(box, memory + (row - rows.first) * row_bytes(), into);
    }
  }
  const bool small = is_small_part(volume(box.count, part.element_bytes()), row_bytes());
  if (cropped_ != small) cropped_ = small;
  part.read_region(box, into, bench);
}

void Column::will_need(int64_t position, Workbench& bench) const {
  const bool for_sizes = Recording::active != nullptr && Recording::active->for_sizes;
  if (cropped_ && !for_sizes) return;  // Which part it will be is not known yet.
  const auto [part, row] = find(position);
  const bool cached = block_rows(part) > 1;
  const Rows rows = cached ? block_of(part, row) : Rows{row, 1};
  if (for_sizes || !cached || !cache_.holds(position - static_cast<int64_t>(row - rows.first)))
    part.will_need(rows, bench);
}

}  // namespace safeio::hdf5
