#include "image/kernels/look_up.h"

#include "image/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/look_up.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "image/kernels/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {
namespace {

#if SAFEIO_HAS_BLOCKS

/// The entry among the kCount from `table` on. A shuffle picks from 16, by a level's `low` four
/// bits, and each higher bit then picks one of two halves.
template <int kCount = 256>
HWY_INLINE V8 entries(const uint8_t* table, V8 levels, V8 low) {
  if constexpr (kCount == 16) {
    return hn::TableLookupBytes(hn::LoadDup128(D8(), table), low);
  } else {
    constexpr int kHalf = kCount / 2;
    return hn::IfThenElse(hn::TestBit(levels, hn::Set(D8(), kHalf)),
                          entries<kHalf>(table + kHalf, levels, low),
                          entries<kHalf>(table, levels, low));
  }
}

HWY_INLINE V8 through(const Table& table, V8 levels) {
  return entries(table.data(), levels, hn::And(levels, hn::Set(D8(), 15)));
}

template <size_t kTables>
void look_up_row(const uint8_t* from, size_t count, const std::array<Table, 4>& tables,
                 uint8_t* to) {
  static_assert(kTables * sizeof(V8) <= Scratch::kSlack);
  for (size_t i = 0; i < count; i += kTables * hn::MaxLanes(D8())) {
    V8 v[kTables];
    if constexpr (kTables == 1) v[0] = hn::LoadU(D8(), from + i);
    if constexpr (kTables == 3) hn::LoadInterleaved3(D8(), from + i, v[0], v[1], v[2]);
    if constexpr (kTables == 4) hn::LoadInterleaved4(D8(), from + i, v[0], v[1], v[2], v[3]);
    for (size_t c = 0; c < kTables; ++c) v[c] = through(tables[c], v[c]);
    if constexpr (kTables == 1) hn::StoreU(v[0], D8(), to + i);
    if constexpr (kTables == 3) hn::StoreInterleaved3(v[0], v[1], v[2], D8(), to + i);
    if constexpr (kTables == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], D8(), to + i);
  }
}

#else

template <size_t kTables>
void look_up_row(const uint8_t* from, size_t count, const std::array<Table, 4>& tables,
                 uint8_t* to) {
  for (size_t i = 0; i < count; ++i) to[i] = tables[i % kTables][from[i]];
}

#endif

}  // namespace

void look_up(const View& in, const std::array<Table, 4>& tables, const View& out) {
  const bool alike =
      std::count(tables.begin(), tables.begin() + in.channels, tables[0]) == in.channels;
  const auto row = alike ? look_up_row<1> : in.channels == 3 ? look_up_row<3> : look_up_row<4>;
  if (in.stride == out.stride) return row(in.data, in.row_bytes() * in.height, tables, out.data);
  for (int y = 0; y < in.height; ++y) row(in.row(y), in.row_bytes(), tables, out.row(y));
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace safeio {

HWY_EXPORT(look_up);

void look_up(const View& in, const std::array<Table, 4>& tables, const View& out) {
  HWY_DYNAMIC_DISPATCH(look_up)(in, tables, out);
}

}  // namespace safeio
#endif
