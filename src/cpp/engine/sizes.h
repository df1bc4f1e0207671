#pragma once

#include <optional>
#include <vector>

#include "engine/input.h"
#include "engine/recipe.h"

namespace safeio {

/// The size of the images that a branch of a recipe ends in.
struct BranchSize {
  std::optional<Size> size;  ///< Of them all. In batches of one, each may keep its own.
  bool random = false;       ///< Whether another size is the recipe's doing, and not the record's.
};

/// Finds each branch's size from what its steps declare or, where that leaves it open, from the
/// first good samples. From those it also sets the type of each encoded mask.
std::vector<BranchSize> settle_sizes(const Recipe& recipe, std::vector<Input>& inputs,
                                     const Source& source, size_t batch_size);

/// The error for a sample that comes out as `size`.
Error wrong_size(const BranchSize& expected, Size size);

}  // namespace safeio
