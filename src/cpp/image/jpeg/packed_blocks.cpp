#include "image/jpeg/packed_blocks.h"

#include <algorithm>

#include "image/jpeg/blocks.h"
#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/packed_blocks.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/permutes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

#if SAFEIO_HAS_BLOCKS
namespace {

using jpeg::block_offset;
using jpeg::kGroupLine;
using Line = hn::Full128<int16_t>;
using Sixteen = hn::Full128<uint8_t>;
using Eight = hn::Full64<uint8_t>;

struct Counts {
  uint32_t masks, values, escapes, wides;
};

struct [[gnu::packed]] Wide {
  uint32_t number;
  int16_t value;
};

constexpr size_t kRun = 32;  ///< The values whose nibbles share 16 bytes.

constexpr size_t runs_of(size_t values) { return (values + kRun - 1) / kRun; }

/// For each mask of 8 bits, the shuffle that moves consecutive values of `kSize` bytes to the
/// places of its ones, and zeroes the others.
template <size_t kSize>
alignas(64) constexpr auto kSpread = [] {
  std::array<uint8_t, 256 * (8 * kSize)> shuffles{};
  for (size_t mask = 0; mask < 256; ++mask) {
    for (size_t byte = 0, next = 0; byte < 8 * kSize; ++byte) {
      const bool present = (mask >> byte / kSize & 1) != 0;
      shuffles[8 * kSize * mask + byte] = static_cast<uint8_t>(present ? next++ : 0x80);
    }
  }
  return shuffles;
}();

/// The reverse of `kSpread<2>`. Highway 1.0's own `Compress` copies its table on every call.
alignas(64) constexpr auto kGather = [] {
  std::array<uint8_t, kSpread<2>.size()> shuffles{};
  for (size_t at = 0; at < shuffles.size(); ++at) {
    if (kSpread<2>[at] < 16) shuffles[at / 16 * 16 + kSpread<2>[at]] = at % 16;
  }
  return shuffles;
}();

/// Moves the values at the ones of `mask` to the front.
HWY_INLINE hn::Vec<Line> gather(hn::Vec<Line> values, size_t mask) {
  return hn::TableLookupBytes(values,
                              hn::BitCast(Line(), hn::Load(Sixteen(), &kGather[16 * mask])));
}

/// Takes a byte from `from` for each one of `mask`.
HWY_INLINE hn::Vec<Eight> spread_bytes(size_t mask, const uint8_t*& from) {
  const auto bytes = hn::LoadU(Eight(), from);
  from += std::popcount(mask);
  return hn::TableLookupBytesOr0(bytes, hn::LoadU(Eight(), &kSpread<1>[8 * mask]));
}

template <class D>
HWY_INLINE size_t bits_of(D d, hn::Mask<D> mask) {
  uint8_t bits[8] = {};
  hn::StoreMaskBits(d, mask, bits);
  return load<uint16_t>(bits);
}

HWY_INLINE size_t count_ones(const uint8_t* bytes, size_t count) {
  size_t ones = 0;
  for (; count >= 8; count -= 8, bytes += 8) ones += std::popcount(load<uint64_t>(bytes));
  return ones + std::popcount(load<uint64_t>(bytes) & ((uint64_t{1} << 8 * count) - 1));
}

HWY_INLINE size_t count_escapes(const uint8_t* nibbles, size_t runs) {
  size_t others = 0;
  for (size_t at = 0; at < runs * kRun / 2; at += 8) {
    auto word = load<uint64_t>(nibbles + at);
    word |= word >> 2;
    others += std::popcount((word | word >> 1) & 0x1111111111111111);
  }
  return runs * kRun - others;
}

/// Turns runs of nibbles into whole values. False if they call for escapes past `end`.
bool widen(const uint8_t* nibbles, size_t runs, const uint8_t* escapes, const uint8_t* end,
           int16_t* values) {
  alignas(16) static constexpr int8_t kSigned[] = {0,  1,  2,  3,  4,  5,  6,  7,
                                                   -8, -7, -6, -5, -4, -3, -2, -1};
  const Sixteen d;
  const auto meanings = hn::BitCast(d, hn::Load(hn::Full128<int8_t>(), kSigned));
  const auto store = [](hn::Vec<Eight> bytes, int16_t* to) HWY_ATTR {
    hn::StoreU(hn::PromoteTo(Line(), hn::BitCast(hn::Full64<int8_t>(), bytes)), Line(), to);
  };
  for (size_t run = 0; run < runs && escapes <= end; ++run) {
    const auto both = hn::LoadU(d, nibbles + run * kRun / 2);
    for (const auto half : {hn::And(both, hn::Set(d, 15)), hn::ShiftRight<4>(both)}) {
      const size_t escaped = bits_of(d, half == hn::Zero(d));
      const auto small = hn::TableLookupBytes(meanings, half);
      store(hn::Or(hn::LowerHalf(Eight(), small), spread_bytes(escaped % 256, escapes)), values);
      store(hn::Or(hn::UpperHalf(Eight(), small), spread_bytes(escaped / 256, escapes)),
            values + 8);
      values += 16;
    }
  }
  return escapes <= end;
}

/// Gives `count` blocks their AC values. `shuffles` is room for 8 numbers a block.
void spread(const uint8_t* lines, const uint8_t* masks, const int16_t* values, size_t count,
            uint16_t* shuffles, int16_t* blocks) {
  for (size_t block = 0; block < count; ++block) {
    const hn::Full128<uint16_t> d;
    const auto all = hn::PromoteTo(d, spread_bytes(lines[block], masks));
    hn::StoreU(hn::ShiftLeft<4>(all), d, shuffles + 8 * block);  // Where each one's shuffle is.
  }
  for (size_t block = 0; block < count; ++block) {
    int16_t* to = blocks + block_offset(block);
#pragma GCC unroll 8
    for (size_t line = 0; line < 8; ++line) {
      const size_t shuffle = shuffles[8 * block + line];
      const auto order = hn::BitCast(Line(), hn::Load(Sixteen(), &kSpread<2>[shuffle]));
      hn::StoreU(hn::TableLookupBytesOr0(hn::LoadU(Line(), values), order), Line(),
                 to + line * kGroupLine);
      values += std::popcount(shuffle);
    }
  }
}

#if SAFEIO_MAY_PERMUTE

/// `widen`, a run at a time.
bool widen_runs(const uint8_t* nibbles, size_t runs, const uint8_t* escapes, const uint8_t* end,
                int16_t* values) {
  const hn::Rebind<int8_t, D16> narrow;
  for (size_t run = 0; run < runs && escapes <= end; ++run) {
    const auto both =
        hn::PromoteTo(hn::Half<D16>(), hn::LoadU(Sixteen(), nibbles + run * kRun / 2));
    const V16 small =
        hn::ShiftRight<12>(hn::Combine(D16(), hn::ShiftLeft<8>(both), hn::ShiftLeft<12>(both)));
    const auto escaped = (small == hn::Zero(D16())).raw;
    const V16 large =
        hn::PromoteTo(D16(), hn::LoadU(narrow, reinterpret_cast<const int8_t*>(escapes)));
    hn::StoreU(hn::Or(small, expand(large, escaped)), D16(), values + run * kRun);
    escapes += std::popcount(escaped);
  }
  return escapes <= end;
}

/// `spread`, a group at a time. It zeroes the rest of the last group.
void spread_groups(const uint8_t* lines, const uint8_t* masks, const int16_t* values, size_t count,
                   uint16_t* room, int16_t* blocks) {
  auto* all = reinterpret_cast<uint8_t*>(room);
  for (size_t block = 0; block < count; ++block)
    hn::StoreU(spread_bytes(lines[block], masks), Eight(), all + 8 * block);
  std::memset(all + 8 * count, 0, 8 * (jpeg::kGroupBlocks - 1));

  for (size_t block = 0; block < count; block += jpeg::kGroupBlocks) {
    __m512i halves[2][jpeg::kGroupBlocks];
    for (size_t i = 0; i < jpeg::kGroupBlocks; ++i) {
      for (auto& half : halves) {
        const auto mask = load<uint32_t>(all);
        half[i] = expand(hn::LoadU(D16(), values), mask).raw;
        values += std::popcount(mask);
        all += sizeof mask;
      }
    }
    for (const auto& half : halves) {
      const __m512i pairs[4] = {_mm512_shuffle_i64x2(half[0], half[1], 0x44),
                                _mm512_shuffle_i64x2(half[2], half[3], 0x44),
                                _mm512_shuffle_i64x2(half[0], half[1], 0xEE),
                                _mm512_shuffle_i64x2(half[2], half[3], 0xEE)};
      for (size_t i = 0; i < 4; i += 2, blocks += 2 * kGroupLine) {
        hn::StoreU(V16{_mm512_shuffle_i64x2(pairs[i], pairs[i + 1], 0x88)}, D16(), blocks);
        hn::StoreU(V16{_mm512_shuffle_i64x2(pairs[i], pairs[i + 1], 0xDD)}, D16(),
                   blocks + kGroupLine);
      }
    }
  }
}

#endif

/// The reverse of `widen`. The values must be followed by ones, up to a whole run.
HWY_INLINE void narrow(const int16_t* values, uint8_t* nibbles, uint8_t* escapes, uint8_t* wides,
                       Counts& counts) {
  const Line d;
  for (size_t start = 0; start < counts.values; start += kRun) {
    hn::Vec<Line> codes[kRun / 8];
    for (size_t i = 0; i < kRun / 8; ++i) {
      const auto v = hn::LoadU(d, values + start + 8 * i);
      const auto size = hn::Xor(v, hn::ShiftRight<15>(v));
      const auto escaped = size > hn::Set(d, 7);
      codes[i] = hn::IfThenZeroElse(escaped, hn::And(v, hn::Set(d, 15)));
      const size_t mask = bits_of(d, escaped);
      const auto bytes = hn::DemoteTo(hn::Full64<int8_t>(), gather(v, mask));
      hn::StoreU(hn::BitCast(Eight(), bytes), Eight(), escapes + counts.escapes);
      counts.escapes += std::popcount(mask);
      for (size_t bits = bits_of(d, size > hn::Set(d, INT8_MAX)); bits != 0; bits &= bits - 1) {
        const size_t number = start + 8 * i + std::countr_zero(bits);
        const Wide wide{static_cast<uint32_t>(number), values[number]};
        std::memcpy(wides + sizeof wide * counts.wides++, &wide, sizeof wide);
      }
    }
    for (size_t i = 0; i < 2; ++i) {
      hn::StoreU(hn::DemoteTo(Eight(), hn::Or(codes[i], hn::ShiftLeft<4>(codes[i + 2]))), Eight(),
                 nibbles + start / 2 + 8 * i);
    }
  }
}

}  // namespace

void pack_blocks(int16_t* blocks, size_t count, std::vector<uint8_t>& out, Scratch& scratch) {
  const size_t most = 64 * count + kRun;
  auto* values = reinterpret_cast<int16_t*>(scratch.reserve(most * (5 + sizeof(Wide))));
  auto* dcs = reinterpret_cast<uint8_t*>(values + most);
  uint8_t *lines = dcs + 2 * count, *masks = lines + count, *nibbles = dcs + most;
  uint8_t *escapes = nibbles + most, *wides = escapes + most;

  Counts counts{};
  const Line d;
  for (size_t block = 0; block < count; ++block) {
    int16_t* from = blocks + block_offset(block);
    std::memcpy(dcs + 2 * block, from, 2);
    size_t present = 0;
    for (size_t line = 0; line < 8; ++line, from += kGroupLine) {
      const auto v = hn::IfThenZeroElse(hn::FirstN(d, line == 0 ? 1 : 0), hn::LoadU(d, from));
      hn::StoreU(hn::Zero(d), d, from);
      const size_t mask = bits_of(d, v != hn::Zero(d)), any = mask != 0 ? 1 : 0;
      hn::StoreU(gather(v, mask), d, values + counts.values);
      counts.values += std::popcount(mask);
      masks[counts.masks] = static_cast<uint8_t>(mask);
      counts.masks += any;
      present |= any << line;
    }
    lines[block] = static_cast<uint8_t>(present);
  }
  std::fill_n(values + counts.values, kRun, 1);
  narrow(values, nibbles, escapes, wides, counts);

  for (const Bytes part :
       {Bytes(reinterpret_cast<const uint8_t*>(&counts), sizeof counts),
        Bytes(dcs, masks + counts.masks), Bytes(nibbles, runs_of(counts.values) * kRun / 2),
        Bytes(escapes, counts.escapes), Bytes(wides, counts.wides * sizeof(Wide))}) {
    out.insert(out.end(), part.begin(), part.end());
  }
}

bool unpack_blocks(Bytes& packed, size_t total, size_t first, size_t count, int16_t* blocks,
                   Scratch& scratch) {
  if (packed.size() < sizeof(Counts)) return false;
  const auto counts = load<Counts>(packed.data());
  const size_t nibble_bytes = runs_of(counts.values) * kRun / 2;
  const size_t size = sizeof counts + 3 * total + counts.masks + nibble_bytes + counts.escapes +
                      counts.wides * sizeof(Wide);
  if (size > packed.size()) return false;
  const uint8_t *dcs = packed.data() + sizeof counts, *lines = dcs + 2 * total;
  const uint8_t *masks = lines + total, *nibbles = masks + counts.masks;
  const uint8_t *escapes = nibbles + nibble_bytes, *wides = escapes + counts.escapes;
  packed = packed.subspan(size);

  // Where the wanted blocks start at each level follows from counting the level above.
  const size_t first_mask = count_ones(lines, first), mask_count = count_ones(lines + first, count);
  if (first_mask + mask_count > counts.masks) return false;
  const size_t first_value = count_ones(masks, first_mask);
  const size_t end_value = first_value + count_ones(masks + first_mask, mask_count);
  if (end_value > counts.values) return false;
  const size_t first_run = first_value / kRun, runs = runs_of(end_value) - first_run;
  const size_t first_escape = count_escapes(nibbles, first_run);
  if (first_escape > counts.escapes) return false;

  auto [widen_values, spread_values] = std::pair(&widen, &spread);
#if SAFEIO_MAY_PERMUTE
  if (has_byte_permutes()) widen_values = widen_runs, spread_values = spread_groups;
#endif
  const size_t room_size = 8 * (count + jpeg::kGroupBlocks);
  auto* room = scratch.reserve<uint16_t>(room_size + runs * kRun);
  auto* values = reinterpret_cast<int16_t*>(room + room_size);
  if (!widen_values(nibbles + first_run * kRun / 2, runs, escapes + first_escape, wides, values))
    return false;
  for (size_t i = 0; i < counts.wides; ++i) {
    const auto wide = load<Wide>(wides + i * sizeof(Wide));
    values[std::min(wide.number - first_run * kRun, runs * kRun)] = wide.value;
  }
  spread_values(lines + first, masks + first_mask, values + first_value % kRun, count, room,
                blocks);
  for (size_t block = 0; block < count; ++block)
    blocks[block_offset(block)] = load<int16_t>(dcs + 2 * (first + block));
  return true;
}

#else

// Never called: without vector kernels, libjpeg decodes.
void pack_blocks(int16_t*, size_t, std::vector<uint8_t>&, Scratch&) {}
bool unpack_blocks(Bytes&, size_t, size_t, size_t, int16_t*, Scratch&) { return false; }

#endif

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(pack_blocks);
HWY_EXPORT(unpack_blocks);

void jpeg::pack_blocks(int16_t* blocks, size_t count, std::vector<uint8_t>& out, Scratch& scratch) {
  HWY_DYNAMIC_DISPATCH(pack_blocks)(blocks, count, out, scratch);
}

bool jpeg::unpack_blocks(Bytes& packed, size_t total, size_t first, size_t count, int16_t* blocks,
                         Scratch& scratch) {
  return HWY_DYNAMIC_DISPATCH(unpack_blocks)(packed, total, first, count, blocks, scratch);
}

}  // namespace safeio
#endif
