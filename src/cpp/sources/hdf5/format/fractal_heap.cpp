#include "sources/hdf5/format/fractal_heap.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "io/deflate.h"
#include "sources/hdf5/filters/unfilter.h"
#include "sources/hdf5/format/btree2.h"

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kFractalHeap = "heap of links or attributes";

}  // namespace

FractalHeap::FractalHeap(Access& access, const Volume& volume, uint64_t address)
    : access_(access), volume_(volume) {
  const Widths widths = volume.widths;
  const Buffer start = access.read(volume, address, 9, kFractalHeap);
  const uint64_t filter_bytes = load<uint16_t>(&start[7]);
  const uint64_t more = filter_bytes > 0 ? widths.length + 4 + filter_bytes : 0;
  const Buffer bytes = access.read(
      volume, address, 26 + 3 * widths.address + 12 * widths.length + more, kFractalHeap);
  Cursor at(bytes, widths, kFractalHeap);
  at.signature("FRHP");
  at.version(0, 0);
  id_bytes_ = at.number(2);
  at.skip(2);
  verify_checksum(bytes, kFractalHeap);
  checksummed_ = (at.byte() & 2) != 0;
  const uint64_t largest_object = at.number(4);
  at.length();
  huge_index_ = at.address();
  at.skip(widths.address + 9 * widths.length);
  width_ = at.number(2);
  first_bytes_ = at.length();
  most_direct_bytes_ = at.length();
  offset_bytes_ = (at.number(2) + 7) / 8;
  at.skip(2);
  root_ = at.address();
  root_rows_ = at.number(2);
  at.require(std::has_single_bit(width_) && std::has_single_bit(first_bytes_) &&
                 first_bytes_ <= most_direct_bytes_ && most_direct_bytes_ >> 32 == 0 &&
                 root_rows_ + std::bit_width(width_ * first_bytes_) <= 64,
             "its sizes are absurd");
  size_bytes_ = std::min(width_for(most_direct_bytes_ - 1), width_for(largest_object));
  if (filter_bytes == 0) return;
  root_stored_ = {at.length(), static_cast<uint32_t>(at.number(4))};
  filters_ = parse_filters(at.take(filter_bytes));
  Unfilter::require(filters_);
}

FractalHeap::Filtered FractalHeap::take_filtered(Cursor& at) const {
  if (filters_.empty()) return {};
  return {at.length(), static_cast<uint32_t>(at.number(4))};
}

Buffer FractalHeap::read(uint64_t address, uint64_t size, Filtered stored) {
  if (filters_.empty()) return access_.read(volume_, address, size, kFractalHeap);
  const Buffer packed = access_.read(volume_, address, stored.size, kFractalHeap);
  if (size > most_bytes()) throw_damaged(kFractalHeap, "its sizes are absurd");
  Buffer bytes(size);
  try {
    Unfilter().run(filters_, stored.skipped, packed, bytes);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Format) throw;
    throw_damaged(kFractalHeap, error.cause);
  }
  return bytes;
}

uint64_t FractalHeap::most_bytes() const {
  return filters_.empty()
             ? volume_.size
             : std::min(times(volume_.size, kBestDeflateRatio), access_.files.limits.chunk_bytes);
}

uint64_t FractalHeap::block_bytes(uint64_t row) const {
  return row == 0 ? first_bytes_ : first_bytes_ << (row - 1);
}

Buffer FractalHeap::managed(uint64_t offset, uint64_t size) {
  const size_t address_bytes = volume_.widths.address, prefix = 5 + address_bytes + offset_bytes_;
  const uint64_t first_row = width_ * first_bytes_;
  uint64_t address = root_, bytes = first_bytes_;
  Filtered stored = root_stored_;
  // In a heap with filters, the entries of the blocks that hold objects are longer.
  const uint64_t direct_entries = width_ * (std::bit_width(most_direct_bytes_ / first_bytes_) + 1);
  const auto entry_at = [&](uint64_t number) {
    const uint64_t more = filters_.empty() ? 0 : volume_.widths.length + 4;
    return prefix + number * address_bytes + std::min(number, direct_entries) * more;
  };
  for (uint64_t rows = root_rows_; rows > 0;) {
    const auto table = access_.checked(volume_, address, entry_at(rows * width_) + 4, kFractalHeap);
    Cursor at(*table, volume_.widths, kFractalHeap);
    at.signature("FHIB");
    const uint64_t row = std::bit_width(offset / first_row);
    at.require(row < rows, "an object lies outside it");
    bytes = block_bytes(row);
    offset -= row == 0 ? 0 : bytes * width_;
    at.skip(entry_at(row * width_ + offset / bytes) - 4);
    address = at.address();
    if (bytes <= most_direct_bytes_) stored = take_filtered(at);
    offset %= bytes;
    rows = bytes <= most_direct_bytes_ ? 0 : std::bit_width(bytes / first_row);
    at.require(rows <= row, "its blocks do not get smaller");
  }
  if (!blocks_.contains(address)) {
    Buffer block = read(address, bytes, stored);
    Cursor at(block, volume_.widths, kFractalHeap);
    at.require((bytes_read_ += bytes) <= most_bytes(), "its blocks overlap");
    at.signature("FHDB");
    if (checksummed_) {
      at.skip(prefix - 4);
      const uint64_t stored = at.number(4);
      std::memset(&block[prefix], 0, 4);
      at.require(checksum_of(block) == stored, "its checksum does not match");
    }
    blocks_.emplace(address, std::move(block));
  }
  Cursor at(blocks_[address], {}, kFractalHeap);
  at.skip(offset);
  const Bytes object = at.take(size);
  return {object.begin(), object.end()};
}

Buffer FractalHeap::huge(Cursor id) {
  const Widths widths = volume_.widths;
  Buffer record;
  const uint64_t place_bytes =
      widths.address + widths.length + (filters_.empty() ? 0 : 4 + widths.length);
  if (id_bytes_ <= place_bytes) {
    const uint64_t wanted = id.number(std::min<size_t>(id_bytes_ - 1, 8));
    record = BTree2(access_, volume_, huge_index_, kFractalHeap).find(access_, [&](Cursor at) {
      at.skip(place_bytes);
      const uint64_t number = at.length();
      return number < wanted ? -1 : static_cast<int>(number > wanted);
    });
    id = {record, widths, kFractalHeap};
  }
  const uint64_t address = id.address();
  const Filtered stored = take_filtered(id);
  return read(address, id.length(), stored);
}

Buffer FractalHeap::get(Bytes id) {
  Cursor at(id, volume_.widths, kFractalHeap);
  const uint8_t first = at.byte();
  Buffer object;
  if (first >> 4 == 0) {
    const uint64_t offset = at.number(offset_bytes_);
    object = managed(offset, at.number(size_bytes_));
  } else if (first >> 4 == 1) {
    object = huge(at);
  } else {
    at.require(first >> 4 == 2, "an object in it is of an unknown kind");
    const Bytes tiny = at.take((first & 15) + 1);
    return {tiny.begin(), tiny.end()};
  }
  at.require((bytes_given_ += object.size()) <= most_bytes(), "its objects overlap");
  return object;
}

}  // namespace safeio::hdf5
