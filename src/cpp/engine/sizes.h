#pragma once

#include <optional>
#include <vector>

#include "engine/input.h"
#include "engine/recipe.h"

namespace safeio {

/// Finds each branch's size from what its steps declare or, where that leaves it open, from the
/// first good samples, starting with those at `first_positions`. From those it also sets the type
/// of each encoded mask. In batches of one, a size may stay open.
std::vector<KnownSize> settle_sizes(const Recipe& recipe, std::vector<Input>& inputs,
                                    const Source& source, size_t batch_size,
                                    std::span<const int64_t> first_positions);

/// The error for a sample that comes out as `size`.
Error wrong_size(const KnownSize& expected, Size size);

}  // namespace safeio
