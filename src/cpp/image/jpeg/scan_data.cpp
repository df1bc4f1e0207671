#include "image/jpeg/scan_data.h"

#include <algorithm>

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/scan_data.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace safeio::jpeg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Copies and unstuffs whole runs, until one has a marker or `end` is near. It may write two runs
/// too many.
void unstuff(const uint8_t*& from, const uint8_t* end, uint8_t*& to) {
  const hn::ScalableTag<uint8_t> d;
  constexpr ptrdiff_t kLanes = hn::MaxLanes(d), kRun = 64;
  if (kLanes < 8) return;
  const auto copy_run = [d](const uint8_t* in, uint8_t* out) HWY_ATTR {
    for (ptrdiff_t i = 0; i < kRun; i += kLanes) hn::StoreU(hn::LoadU(d, in + i), d, out + i);
  };
  const auto find = [d](const uint8_t* in, uint8_t byte) HWY_ATTR {
    uint64_t found = 0;
    for (ptrdiff_t i = 0; i < kRun; i += kLanes) {
      uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::LoadU(d, in + i) == hn::Set(d, byte),
                        reinterpret_cast<uint8_t*>(&bits));
      found |= bits << i;
    }
    return found;
  };
  const uint8_t* in = from;
  uint8_t* out = to;
  uint64_t carry = 0;  // Whether the run before ended in 0xFF.
  for (; end - in > 2 * kRun; in += kRun) {
    const uint64_t ones = find(in, 0xFF);
    uint64_t stuffed = ones << 1 | carry;
    if ((stuffed & ~find(in, 0)) != 0) break;
    carry = ones >> 63;
    copy_run(in, out);
    // The first turn is taken even where it changes nothing, since a branch could not be foreseen.
    do {
      const int at = std::countr_zero(stuffed);
      copy_run(in + at + 1, out + at);
      out -= stuffed != 0 ? 1 : 0;
      stuffed &= stuffed - 1;
    } while (stuffed != 0);
    out += kRun;
  }
  from = in - carry;
  to = out - carry;
}

}  // namespace safeio::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio::jpeg {

HWY_EXPORT(unstuff);

bool ScanData::assign(Bytes stuffed, bool has_restarts) {
  constexpr size_t kLargest = (size_t{1} << 29) - 2 * kPadding;  // Bit positions fit 32 bits.
  constexpr uint8_t kFirstRestart = 0xD0, kEndOfImage = 0xD9;
  if (stuffed.size() > kLargest) return false;
  data_ = scratch_.reserve(stuffed.size() + kPadding);
  interval_ends_.clear();
  terminated_ = false;

  uint8_t* out = data_;
  const uint8_t *in = stuffed.data(), *const end = in + stuffed.size();
  for (const uint8_t* slow_until = in; in < end;) {
    if (in >= slow_until) {
      HWY_DYNAMIC_DISPATCH(unstuff)(in, end, out);
      slow_until = in + std::min<ptrdiff_t>(end - in, 64);
    }
    const auto* found = static_cast<const uint8_t*>(std::memchr(in, 0xFF, end - in));
    out = std::copy(in, found != nullptr ? found : end, out);
    if (found == nullptr) break;
    for (in = found; in < end && *in == 0xFF;) ++in;
    if (in == end) break;
    const uint8_t marker = *in++;
    if (marker == 0) {
      *out++ = 0xFF;
    } else if (has_restarts && marker == kFirstRestart + interval_ends_.size() % 8) {
      interval_ends_.push_back(static_cast<uint32_t>(8 * (out - data_)));
    } else if (marker == kEndOfImage) {
      terminated_ = true;
      break;
    } else {
      return false;
    }
  }
  interval_ends_.push_back(static_cast<uint32_t>(8 * (out - data_)));
  std::fill_n(out, 64, 0);
  return true;
}

}  // namespace safeio::jpeg
#endif
