#pragma once

#include "image/view.h"

namespace safeio {

/// What each level becomes.
using Table = std::array<uint8_t, 256>;

/// Takes each channel of `in` through its own table. `out` has no gaps between rows, and a
/// Scratch's slack.
void look_up(const View& in, const std::array<Table, 4>& tables, const View& out);

}  // namespace safeio
