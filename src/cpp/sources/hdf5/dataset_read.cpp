// Reading the elements of a Dataset.

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "sources/hdf5/dataset.h"
#include "sources/hdf5/strided_copy.h"
#include "storage/fetched.h"

namespace safeio::hdf5 {
namespace {

uint64_t offset_of(const Dims& at, const Dims& steps) {
  uint64_t offset = 0;
  for (size_t i = 0; i < at.size(); ++i) offset += at[i] * steps[i];
  return offset;
}

/// The sides of the part of a box that one read should take. A short gap costs less than another
/// read, and on slow storage so does a long one.
Dims piece_of(const Dims& count, const Dims& steps, uint64_t element_bytes) {
  const bool slow = Fetched::readable();
  const uint64_t most_gap = slow ? 1 << 20 : 4 << 10, most_bytes = slow ? 16 << 20 : 256 << 10;
  Dims sides(count.size(), 1);
  uint64_t span = element_bytes;
  bool solid = true;
  for (size_t i = count.size(); i-- > 0;) {
    if (count[i] == 1) continue;
    if (steps[i] - span > most_gap) break;
    solid = solid && steps[i] == span;
    sides[i] = solid ? count[i] : std::clamp<uint64_t>(most_bytes / steps[i], 1, count[i]);
    if (sides[i] < count[i]) break;
    span += (count[i] - 1) * steps[i];
  }
  return sides;
}

}  // namespace

void copy_box(const uint8_t* from, const Dims& steps, const Box& box, const Target& target,
              uint64_t element_bytes) {
  std::array<Stride, kMostAxes> axes{};
  for (size_t i = 0; i < steps.size(); ++i) axes.at(i) = {box.count[i], steps[i], target.steps[i]};
  strided_copy(from + offset_of(box.start, steps), target.into, std::span(axes).first(steps.size()),
               element_bytes);
}

void Dataset::read(const Box& box, const Target& target, Workbench& bench) const {
  if (volume(box.count) == 0) return;
  bench.origin = handle.volume;
  if (assembly_) return assembly_->read(*this, box, target, bench);
  if (layout.kind == Layout::Chunked) return read_chunks(box, target, bench);
  if (is_one_run())
    return read_array(box, shape(), segments_.empty() ? layout.address : 0, target, bench);
  if (layout.kind != Layout::Compact) return read_fill(box, target, bench, true);
  if (target.into != nullptr)
    copy_box(layout.bytes.data(), steps_of(shape(), type.size), box, target, type.size);
}

void Dataset::read_fill(const Box& box, const Target& target, Workbench& bench,
                        bool unwritten) const {
  if (target.into == nullptr) return;
  if (unwritten && bench.files.unwritten() == nullptr) {
    std::string where;
    for (size_t i = 0; i < box.start.size(); ++i)
      where += cat(i > 0 ? ", " : "", box.start[i], ":", box.start[i] + box.count[i]);
    bench.files.note_unwritten(
        {"unwritten rows",
         cat(quote(name), " in ", path, " has no data behind some of its rows, such as at [", where,
             "], so they come as its fill value; unless it was left sparse on purpose, its writer ",
             "stopped early or the file is damaged")});
  }
  if (fill.empty() && is_dense(box.count, target.steps, type.size)) {
    std::memset(target.into, 0, volume(box.count, type.size));
  } else {
    copy_box((fill.empty() ? Buffer(type.size) : fill).data(), Dims(box.count.size()), box, target,
             type.size);
  }
}

void Dataset::read_bytes(uint64_t offset, uint64_t count, uint8_t* into, Workbench& bench) const {
  read_run(offset + (segments_.empty() ? layout.address : 0), count, into, false, bench);
}

bool Dataset::read_plain_rows(uint64_t first, uint64_t bytes, uint8_t* into,
                              Workbench& bench) const {
  const uint64_t rows = layout.chunk[0];
  bench.place.assign(layout.chunk.size(), 0);
  bench.place[0] = first / rows;
  ChunkPlace place;
  try {
    place = index_.find(bench, bench.place);
  } catch (const Error& error) {
    if (!error.skippable()) throw;
  }
  if (place.size != chunk_bytes_ || !handle.volume.holds(place.address, place.size)) return false;
  read_run(place.address + first % rows * (chunk_bytes_ / rows), bytes, into, false, bench);
  return true;
}

void Dataset::read_run(uint64_t address, uint64_t count, uint8_t* into, bool keep,
                       Workbench& bench) const {
  const auto take = [&](size_t number, uint64_t start, uint64_t size) {
    if (into == nullptr) return bench.file(number).will_need(start, size);
    bench.file(number).read(start, into, size);
    into += size;
  };
  for (const Segment& segment : segments_) {
    const uint64_t skipped = std::min(address, segment.size);
    const uint64_t size = std::min(count, segment.size - skipped);
    if (size > 0) take(segment.file, segment.offset + skipped, size);
    address -= skipped;
    count -= size;
  }
  if (!segments_.empty()) return;
  const Volume& volume = handle.volume;
  constexpr uint64_t kPage = 16 << 10, kOverlap = 1 << 10;
  if (!keep || count > kOverlap) return take(volume.file, volume.base + address, count);
  const uint64_t start = address / kPage * kPage;
  const Files::Node page = bench.kept(volume, start, Access::kPageOfData, [&] {
    Buffer bytes(std::min(kPage + kOverlap, volume.size - start));
    bench.file(volume.file).read(volume.base + start, bytes.data(), bytes.size());
    return bytes;
  });
  std::memcpy(into, &(*page)[address - start], count);
}

/// Reads a box of the array of the shape `extent` that is stored at `address`, a piece at a time.
void Dataset::read_array(const Box& box, const Dims& extent, uint64_t address, const Target& target,
                         Workbench& bench) const {
  const Dims steps = steps_of(extent, type.size), dense_steps = steps_of(box.count, type.size);
  const Dims sides = piece_of(box.count, steps, type.size);
  const size_t rank = sides.size();
  Dims across(rank), at(rank);
  for (size_t i = 0; i < rank; ++i) across[i] = divide_up(box.count[i], sides[i]);
  if (target.into == nullptr && volume(across) > 1 && !Fetched::filling()) return;
  const bool direct = target.into == nullptr || is_dense(box.count, target.steps, type.size);
  uint8_t* into = direct ? target.into : bench.stored.reserve(volume(box.count, type.size));
  const uint8_t* const dense = into;
  Box piece{Dims(rank), Dims(rank)};
  do {
    uint64_t start = address, span = type.size;
    for (size_t i = 0; i < rank; ++i) {
      piece.count[i] = std::min(sides[i], box.count[i] - at[i] * sides[i]);
      start += (box.start[i] + at[i] * sides[i]) * steps[i];
      span += (piece.count[i] - 1) * steps[i];
    }
    const uint64_t wanted = volume(piece.count, type.size);
    uint8_t* read = into == nullptr || span == wanted ? into : bench.piece.reserve(span);
    read_run(start, span, read, target.keep, bench);
    if (read != into) copy_box(read, steps, piece, {into, dense_steps}, type.size);
    if (into != nullptr) into += wanted;
  } while (advance(at, across));
  if (!direct) copy_box(dense, dense_steps, {Dims(rank), box.count}, target, type.size);
}

void Dataset::read_chunks(const Box& box, const Target& target, Workbench& bench) const {
  const Dims& sides = layout.chunk;
  const size_t rank = sides.size();
  Dims across(rank), at(rank), place(rank);
  for (size_t i = 0; i < rank; ++i)
    across[i] = (box.start[i] + box.count[i] - 1) / sides[i] - box.start[i] / sides[i] + 1;
  Box inside{Dims(rank), Dims(rank)};
  do {
    Target part = target;
    bool sticks_out = false;
    for (size_t i = 0; i < rank; ++i) {
      place[i] = box.start[i] / sides[i] + at[i];
      const uint64_t corner = place[i] * sides[i], start = std::max(corner, box.start[i]);
      inside.start[i] = start - corner;
      inside.count[i] = std::min(sides[i] - inside.start[i], box.start[i] + box.count[i] - start);
      if (part.into != nullptr) part.into += (start - box.start[i]) * target.steps[i];
      sticks_out = sticks_out || sides[i] > shape()[i] - corner;
    }
    ChunkPlace found = index_.find(bench, place);
    if (found.address == kNone) {
      for (size_t i = 0; i < rank; ++i) inside.start[i] += place[i] * sides[i];
      read_fill(inside, part, bench, true);
      continue;
    }
    if (layout.raw_edges && sticks_out) found.skipped = ~0U;
    try {
      read_chunk(found, inside, part, bench);
    } catch (Error& error) {
      error.at({.offset = handle.volume.base + found.address});
      throw;
    }
  } while (advance(at, across));
}

void Dataset::decode(const ChunkPlace& place, uint8_t* into, Workbench& bench) const {
  uint8_t* stored = bench.stored.reserve(place.size);
  read_run(place.address, place.size, stored, false, bench);
  bench.unfilter.run(filters, place.skipped, {stored, place.size}, {into, chunk_bytes_});
}

void Dataset::read_chunk(const ChunkPlace& place, const Box& inside, const Target& target,
                         Workbench& bench) const {
  constexpr uint64_t kLargestKept = 8 << 20;
  const Volume& volume = handle.volume;
  if (!volume.holds(place.address, place.size))
    throw Error(ErrorKind::Format, "it lies outside the file");
  const Dims steps = steps_of(layout.chunk, type.size);
  // A small chunk is read whole, since whoever wants some of it may be back for more.
  const bool large = chunk_bytes_ > 32 << 10 && target.into != nullptr && !target.keep;
  if (filters.empty() && place.size == chunk_bytes_ &&
      (large || is_dense(inside.count, steps, type.size)))
    return read_array(inside, layout.chunk, place.address, target, bench);
  if (target.into == nullptr) return read_run(place.address, place.size, nullptr, false, bench);
  Unfilter::check_growth(filters, place.size, chunk_bytes_);
  if (target.keep && chunk_bytes_ <= kLargestKept) {
    const Files::Node chunk = bench.kept(volume, place.address, Access::kChunk + chunk_bytes_, [&] {
      Buffer bytes(chunk_bytes_);
      decode(place, bytes.data(), bench);
      return bytes;
    });
    return copy_box(chunk->data(), steps, inside, target, type.size);
  }
  if (inside.count == layout.chunk && is_dense(inside.count, target.steps, type.size))
    return decode(place, target.into, bench);
  if (const Files::Key key{volume.file, place.address, chunk_bytes_}; bench.chunk_key != key) {
    bench.chunk_key = {};
    bench.chunk_bytes = bench.chunk.reserve(chunk_bytes_);
    decode(place, bench.chunk_bytes, bench);
    bench.verify();
    bench.chunk_key = key;
  }
  copy_box(bench.chunk_bytes, steps, inside, target, type.size);
}

}  // namespace safeio::hdf5
