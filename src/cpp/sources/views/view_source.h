#pragma once

#include <optional>

#include "sources/source.h"

namespace safeio {

/// The samples of `parts`, one part after the other or, with `positions`, those that it picks from
/// that sequence. The parts must have the same fields.
///
/// An error's `record` is the position in the view, and the rest of its location is the part's.
/// A sample's id is the part's, xor the position in the part, xor that in the view. So it is the
/// view's position just where the part's id is the part's position, as `read_many` takes for
/// granted.
std::shared_ptr<Source> view_source(std::vector<std::shared_ptr<const Source>> parts,
                                    std::optional<std::vector<int64_t>> positions,
                                    const Limits& limits);

}  // namespace safeio
