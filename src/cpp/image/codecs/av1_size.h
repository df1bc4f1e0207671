#pragma once

#include "base/bytes.h"

namespace safeio {

/// The most pixels that any sequence header among these units of AV1 allows a frame, or 0. libaom
/// takes memory for whatever that claims, and has no limit to set.
uint64_t largest_av1_frame(Bytes units);

}  // namespace safeio
