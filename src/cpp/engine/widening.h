#pragma once

#include <algorithm>

#include "engine/input.h"

namespace safeio {

/// With `pad_to`, an image has no place until its batch is whole. Whether it waits as 8-bit planes,
/// which become floats on their way there. That moves a third of the bytes that waiting floats do.
inline bool widens_late(const Recipe& recipe, const Output& output, const Input& input) {
  const OutputFormat& format = output.format;
  const auto touches_values = [](const Branch& branch) {
    return std::ranges::any_of(branch.steps, &Step::touches_values);
  };
  return recipe.pad_to > 0 && output.role == Role::Image && input.type.plain() &&
         format.dtype == kFloat32 && !format.channels_last && format.mean_image.empty() &&
         std::ranges::none_of(recipe.branches, touches_values);
}

}  // namespace safeio
