#include "sources/hdf5/format/arrays.h"

#include <algorithm>
#include <bit>

#include "sources/hdf5/format/box.h"

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kChunkArray = "index of chunks";
constexpr uint64_t kChecksum = 4;

/// A block with a checksum, which lives for as long as it is read.
struct Checked {
  Checked(Access& access, const Volume& volume, uint64_t address, uint64_t size,
          std::string_view signature)
      : bytes(access.checked(volume, address, size + kChecksum, kChunkArray)),
        at(*bytes, volume.widths, kChunkArray) {
    at.signature(signature);
  }

  /// The rest of it from `offset` on, counted from its very start.
  [[nodiscard]] Cursor from(uint64_t offset) const {
    Cursor rest(*bytes, at.widths(), kChunkArray);
    rest.skip(offset);
    return rest;
  }

  [[nodiscard]] Buffer entry(uint64_t start, uint64_t number, uint64_t size) const {
    const Bytes found = from(start + number * size).take(size);
    return {found.begin(), found.end()};
  }

  [[nodiscard]] bool bit(uint64_t start, uint64_t number) const {
    return (from(start + number / 8).byte() >> (7 - number % 8) & 1) != 0;
  }

  Files::Node bytes;
  Cursor at;
};

/// An entry of `count`, which lie in pages from `address` on.
Buffer in_pages(Access& access, const Volume& volume, uint64_t address, uint64_t count,
                uint64_t page_count, uint64_t entry_bytes, uint64_t number) {
  const uint64_t page = number / page_count, here = std::min(page_count, count - page * page_count);
  address += page * (page_count * entry_bytes + kChecksum);
  return Checked(access, volume, address, here * entry_bytes, "")
      .entry(0, number % page_count, entry_bytes);
}

}  // namespace

Buffer in_fixed_array(Access& access, const Volume& volume, uint64_t address, uint64_t number) {
  const Widths widths = volume.widths;
  Checked header(access, volume, address, 8 + widths.length + widths.address, "FAHD");
  header.at.version(0, 0);
  header.at.skip(1);
  const uint64_t size = header.at.byte(), page_bits = header.at.byte(), count = header.at.length();
  const uint64_t block = header.at.address(), prefix = 6 + widths.address;
  header.at.require(size > 0 && page_bits < 32 && number < count, "its sizes are absurd");
  if (block == kNone) return {};
  const uint64_t page_count = uint64_t{1} << page_bits;
  if (count <= page_count)
    return Checked(access, volume, block, prefix + count * size, "FADB")
        .entry(prefix, number, size);
  const uint64_t start = prefix + divide_up(divide_up(count, page_count), 8);
  if (!Checked(access, volume, block, start, "FADB").bit(prefix, number / page_count)) return {};
  return in_pages(access, volume, block + start + kChecksum, count, page_count, size, number);
}

// The first entries lie in the index block. The others lie in data blocks, in tiers that double in
// size. The index block lists the data blocks of the first tiers, and a super block those of each
// later one.
Buffer in_extensible_array(Access& access, const Volume& volume, uint64_t address,
                           uint64_t number) {
  const uint64_t pointer = volume.widths.address, prefix = 6 + pointer;
  Checked header(access, volume, address, 12 + 6 * volume.widths.length + pointer, "EAHD");
  Cursor& at = header.at;
  at.version(0, 0);
  at.skip(1);
  const uint64_t size = at.byte(), bits = at.byte(), own = at.byte(), least_entries = at.byte();
  const uint64_t least_blocks = at.byte(), page_bits = at.byte();
  at.skip(4 * volume.widths.length);
  const uint64_t count = at.length();
  at.length();
  const uint64_t index_address = at.address();
  if (number >= count || index_address == kNone) return {};
  const uint64_t tiers = 1 + bits - std::countr_zero(least_entries);
  const uint64_t own_tiers = uint64_t{2} * std::countr_zero(least_blocks);
  at.require(size > 0 && std::has_single_bit(least_entries) && std::has_single_bit(least_blocks) &&
                 tiers <= 65 && own_tiers <= tiers && page_bits < 32 && number >> 48 == 0,
             "its sizes are absurd");
  const uint64_t blocks_at = prefix + own * size,
                 tiers_at = blocks_at + 2 * (least_blocks - 1) * pointer;
  const Checked index(access, volume, index_address, tiers_at + (tiers - own_tiers) * pointer,
                      "EAIB");
  if (number < own) return index.entry(prefix, number, size);

  number -= own;
  const uint64_t tier = std::bit_width(number / least_entries + 1) - 1;
  const uint64_t blocks = uint64_t{1} << tier / 2, entries = least_entries << (tier + 1) / 2;
  number -= ((uint64_t{1} << tier) - 1) * least_entries;
  const uint64_t block = number / entries, page_count = uint64_t{1} << page_bits;
  const uint64_t pages = entries > page_count ? entries / page_count : 0,
                 start = prefix + divide_up(bits, 8);
  number %= entries;
  if (tier < own_tiers) {
    uint64_t before = 0;
    for (uint64_t i = 0; i < tier; ++i) before += uint64_t{1} << i / 2;
    address = index.from(blocks_at + (before + block) * pointer).address();
  } else {
    at.require(tier < tiers, "it is too small for the dataset");
    const uint64_t super_address = index.from(tiers_at + (tier - own_tiers) * pointer).address();
    if (super_address == kNone) return {};
    const uint64_t list = start + blocks * divide_up(pages, 8);
    const Checked super(access, volume, super_address, list + blocks * pointer, "EASB");
    if (pages > 0 && !super.bit(start, block * pages + number / page_count)) return {};
    address = super.from(list + block * pointer).address();
  }
  if (address == kNone) return {};
  if (pages > 0)
    return in_pages(access, volume, address + start + kChecksum, entries, page_count, size, number);
  return Checked(access, volume, address, start + entries * size, "EADB")
      .entry(start, number, size);
}

}  // namespace safeio::hdf5
