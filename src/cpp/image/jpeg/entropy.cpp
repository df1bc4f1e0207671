#include "image/jpeg/entropy.h"

#include <algorithm>

#include "image/kernels/targets.h"

// There are no vectors here. Building it for each target lets it use that target's shifts (BMI2).
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/entropy.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace safeio::jpeg::HWY_NAMESPACE {
namespace {

/// The stream's next bits, at the top of a word. Refilling has no branch and leaves 56 or more.
struct BitReader {
  HWY_INLINE BitReader(const uint8_t* data, uint32_t bit) : next(data + bit / 8) {
    refill();
    drop(bit % 8);
  }

  HWY_INLINE void refill() {
    bits |= __builtin_bswap64(load<uint64_t>(next)) >> held;
    next += (63 - held) / 8;
    held |= 56;
  }

  HWY_INLINE void drop(size_t count) {
    bits <<= count;
    held -= count;
  }

  [[nodiscard]] HWY_INLINE uint32_t position(const uint8_t* data) const {
    return static_cast<uint32_t>(8 * (next - data) - held);
  }

  const uint8_t* next;
  uint64_t bits = 0;
  size_t held = 0;
};

/// Reads the symbols of blocks. The time goes into the chain from one symbol's length to the next
/// one's lookup, so all else, refilling included, is kept off that chain.
class BlockReader {
 public:
  HWY_INLINE BlockReader(const uint8_t* data, uint32_t bit) : in(data, bit) {}

  /// Reads one block. It stores the coefficients up to `last_kept` in zigzag order, and perhaps
  /// one more, or none if `block` is null. False if the data cannot be a block.
  HWY_INLINE bool read(const BlockSlot& slot, int16_t& dc, int16_t* block, size_t last_kept) {
    if (!take<HuffmanTable::kDcLookupBits, true>(*slot.dc)) return false;
    dc = static_cast<int16_t>(dc + values_[value_index_]);
    const HuffmanTable& ac = *slot.ac;
    size_t place = 0;
    while (place < last_kept) {
      if (!take<HuffmanTable::kAcLookupBits, false>(ac)) return false;
      place += advance_;
      block[kPlaces[place]] = values_[value_index_];
      if (place >= last_kept) break;
      if (!take<HuffmanTable::kAcLookupBits, true>(ac)) return false;
      place += advance_;
      block[kPlaces[place]] = values_[value_index_];
    }
    if (block != nullptr) block[0] = dc;
    if (place < 63) in.refill();
    while (place < 63) {
      const size_t leap = ac.leaps()[in.bits >> (64 - HuffmanTable::kAcLookupBits)];
      const size_t reached = place + (leap >> Leap::kLengthBits);
      in.refill();
      if (HWY_LIKELY(reached < 63)) {
        in.drop(leap % (1 << Leap::kLengthBits));
        place = reached;
      } else if (reached - Leap::kEndOfBlock < 63 || reached == 63) {
        in.drop(leap % (1 << Leap::kLengthBits));
        return true;
      } else {  // The leap is unknown, or the block fills up on the way.
        if (!take<HuffmanTable::kAcLookupBits, false>(ac)) return false;
        place += advance_;
      }
    }
    return ends_well(place);
  }

  /// Reads and stores a whole block, two symbols at a time.
  HWY_INLINE bool read_pairs(const BlockSlot& slot, int16_t& dc, int16_t* block) {
    if (!take<HuffmanTable::kDcLookupBits, true>(*slot.dc)) return false;
    dc = static_cast<int16_t>(dc + values_[value_index_]);
    const Pairs& pairs = *slot.pairs;
    size_t place = 0;
    do {
      Pairs::Step step;
      while (store_pair<false>(pairs, block, place, step) &&
             store_pair<true>(pairs, block, place, step)) {
      }
      if (HWY_LIKELY(place - Symbol::kEndOfBlock < 63 || place == 63)) {
        in.drop(step.length);
        block[0] = dc;
        return true;
      }
      // The step is unknown, or the block fills up half way.
      place -= step.advance;
      in.refill();
      if (!take<HuffmanTable::kAcLookupBits, false>(*slot.ac)) return false;
      place += advance_;
      block[kPlaces[place]] = values_[value_index_];
    } while (place < 63);
    block[0] = dc;
    return ends_well(place);
  }

  BitReader in;

 private:
  /// A coefficient past the last place is damage, though libjpeg says nothing. Zeros are harmless.
  [[nodiscard]] HWY_INLINE bool ends_well(size_t place) const {
    return place - 64 >= Symbol::kEndOfBlock - 64 || value_index_ == 1;
  }

  /// Stores a step's values and advances. It takes the step's bits only if the block goes on.
  template <bool kRefill>
  HWY_INLINE bool store_pair(const Pairs& pairs, int16_t* block, size_t& place, Pairs::Step& step) {
    const size_t index = in.bits >> (64 - Pairs::kBits);
    step = {pairs.steps[index].length, pairs.steps[index].advance};
    if (kRefill) in.refill();
    const size_t length = step.length;
    const Pairs::Values& values = pairs.values[index];
    const auto last = static_cast<uint16_t>((in.bits >> (-length & 63)) + values.offset);
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number, and no character.
    block[pairs.places[place + values.first_advance]] = values.first;
    place += step.advance;
    block[pairs.places[place]] = pairs.coefficients[last];
    if (place >= 63) return false;
    in.drop(length);
    return true;
  }

  /// Takes one symbol. At most two are taken between refills, which leaves enough for a lookup.
  template <int kLookupBits, bool kRefill>
  HWY_INLINE bool take(const HuffmanTable& table) {
    const Symbol* symbol = table.lookup() + (in.bits >> (64 - kLookupBits));
    if (kRefill) in.refill();
    if (HWY_LIKELY(symbol->length != 0)) {
      consume(*symbol);
      return true;
    }
    in.refill();
    const Symbol found = table.search(in.bits);
    if (found.length == 0) return false;
    consume(found);
    in.refill();
    return true;
  }

  HWY_INLINE void consume(const Symbol& symbol) {
    const size_t length = symbol.length;
    advance_ = symbol.advance;
    value_index_ = static_cast<uint16_t>((in.bits >> (-length & 63)) + symbol.offset);
    in.drop(length);
  }

  const int16_t* values_ = coefficient_values();
  size_t advance_ = 0, value_index_ = 0;
};

/// Each gets a loop of its own, since a constant bound frees a register in the hottest one.
enum class Keep { Nothing, AsSlotsSay, Everything, EverythingInPairs };

/// Goes through MCUs of one restart interval, which ends at the bit `end`.
template <Keep kKeep>
HWY_NOINLINE ScanStatus walk_interval(const Scan& scan, Cursor& cursor, size_t column, size_t stop,
                                      uint32_t end) {
  const uint8_t* data = scan.data->data();
  BlockReader reader(data, cursor.point.bit);
  std::array<int16_t, 3> dc{cursor.point.dc[0], cursor.point.dc[1], cursor.point.dc[2]};
  const std::span<const BlockSlot> slots(scan.blocks.data(), scan.block_count);
  for (; column < stop; ++column, ++cursor.mcu) {
    for (const BlockSlot& slot : slots) {
      int16_t& last = dc[slot.component];
      const auto block = [&] {
        return slot.row + block_offset(column * slot.across + slot.column);
      };
      bool good = false;
      if (kKeep == Keep::EverythingInPairs) {
        good = reader.read_pairs(slot, last, block());
      } else if (kKeep == Keep::Everything) {
        good = reader.read(slot, last, block(), 63);
      } else if (kKeep == Keep::AsSlotsSay && slot.row != nullptr) {
        good = reader.read(slot, last, block(), slot.last_kept);
      } else {
        good = reader.read(slot, last, nullptr, 0);
      }
      if (HWY_UNLIKELY(!good)) {
        return reader.in.position(data) + 16 > end ? ScanStatus::RanOut : ScanStatus::Corrupt;
      }
    }
    if (HWY_UNLIKELY(reader.in.position(data) > end)) return ScanStatus::RanOut;
  }
  cursor.point = {reader.in.position(data), {dc[0], dc[1], dc[2]}};
  return ScanStatus::Good;
}

}  // namespace

ScanStatus walk(const Scan& scan, Cursor& cursor, int count, int column, bool keep) {
  const std::vector<uint32_t>& ends = scan.data->interval_ends();
  bool everything = true, paired = true;
  for (const BlockSlot& slot : std::span(scan.blocks.data(), scan.block_count)) {
    everything &= slot.row != nullptr && slot.last_kept == 63;
    paired &= slot.pairs != nullptr;
  }
  const auto go = !keep         ? walk_interval<Keep::Nothing>
                  : !everything ? walk_interval<Keep::AsSlotsSay>
                  : paired      ? walk_interval<Keep::EverythingInPairs>
                                : walk_interval<Keep::Everything>;
  while (count > 0) {
    size_t interval = 0;
    int run = count;
    if (scan.restart_interval != 0) {
      interval = static_cast<size_t>(cursor.mcu / scan.restart_interval);
      const int64_t done = cursor.mcu % scan.restart_interval;
      if (interval >= ends.size()) return ScanStatus::RanOut;
      if (done == 0 && interval > 0) cursor.point = {ends[interval - 1], {}};
      run = static_cast<int>(std::min<int64_t>(count, scan.restart_interval - done));
    }
    if (cursor.point.bit > ends[interval]) return ScanStatus::RanOut;
    const ScanStatus status = go(scan, cursor, column, column + run, ends[interval]);
    if (status != ScanStatus::Good) return status;
    column += run;
    count -= run;
  }
  return ScanStatus::Good;
}

}  // namespace safeio::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio::jpeg {

HWY_EXPORT(walk);

ScanStatus skip_mcus(const Scan& scan, Cursor& cursor, int count) {
  return HWY_DYNAMIC_DISPATCH(walk)(scan, cursor, count, 0, false);
}

ScanStatus decode_mcus(const Scan& scan, Cursor& cursor, int count, int first_column) {
  return HWY_DYNAMIC_DISPATCH(walk)(scan, cursor, count, first_column, true);
}

}  // namespace safeio::jpeg
#endif
