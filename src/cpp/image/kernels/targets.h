#pragma once

// Include before any Highway header. Kernels are built for SSE4, AVX2, AVX-512 and NEON, and may
// rely on vectors being made of 128-bit blocks that work alike on all of those. They are also
// built for the compiler's baseline, which may be HWY_SCALAR with its single lane.
#define HWY_DISABLED_TARGETS \
  (~(HWY_SCALAR | HWY_EMU128 | HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | HWY_NEON))
