// AVX-512's VBMI and VBMI2 move bytes across a whole vector. Kernels built for AVX-512 may use
// them where `has_byte_permutes()`.
//
// They are written as assembly, so that they need no target of their own. Highway 1.0's target for
// them, AVX3_DL, also lets the compiler use AVX-VNNI, which Ice Lake and Zen 4 lack.

#if defined(SAFEIO_PERMUTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SAFEIO_PERMUTES_INL_H
#undef SAFEIO_PERMUTES_INL_H
#else
#define SAFEIO_PERMUTES_INL_H
#endif

#include <array>

#include "image/kernels/blocks-inl.h"
#include "image/kernels/instructions.h"

#undef SAFEIO_MAY_PERMUTE
#define SAFEIO_MAY_PERMUTE (HWY_TARGET == HWY_AVX3)

#if SAFEIO_MAY_PERMUTE
HWY_BEFORE_NAMESPACE();
namespace safeio::HWY_NAMESPACE {

// Each is volatile, or the compiler could move it ahead of the test for it.

/// Where `kept` has a one, the byte of `low` and then `high` that `order` numbers. Elsewhere 0.
HWY_INLINE V8 permute_bytes(V8 low, V8 high, V8 order, __mmask64 kept) {
  asm volatile("vpermi2b %2, %1, %0%{%3%}%{z%}"
               : "+v"(order.raw)
               : "v"(low.raw), "v"(high.raw), "Yk"(kept));
  return order;
}

/// `hn::StoreInterleaved3`, in a third of the instructions.
HWY_INLINE void store_permuted(V8 first, V8 second, V8 third, uint8_t* to) {
  alignas(64) static constexpr auto kOrder = [] {
    std::array<uint8_t, 3 * 64> order{};
    for (size_t i = 0; i < order.size(); ++i) order[i] = i / 3 + (i % 3 == 1 ? 64 : 0);
    return order;
  }();
  constexpr __mmask64 kThirds[] = {0x4924924924924924, 0x2492492492492492, 0x9249249249249249};
  for (size_t i = 0; i < 3; ++i) {
    const V8 order = hn::Load(D8(), &kOrder[64 * i]);
    V8 bytes = permute_bytes(first, second, order, ~kThirds[i]);
    asm volatile("vpermb %2, %1, %0%{%3%}"
                 : "+v"(bytes.raw)
                 : "v"(order.raw), "v"(third.raw), "Yk"(kThirds[i]));
    hn::StoreU(bytes, D8(), to + 64 * i);
  }
}

/// Moves the first values to the places of the ones of `mask`, and zeroes the others.
HWY_INLINE V16 expand(V16 values, __mmask32 mask) {
  asm volatile("vpexpandw %0, %0%{%1%}%{z%}" : "+v"(values.raw) : "Yk"(mask));
  return values;
}

}  // namespace safeio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
