#pragma once

#include "engine/recipe.h"

namespace safeio::testing {

/// Recipes with consecutive numbers go through every kind of step in this many.
inline constexpr int kKindsOfStep = 22;

/// Random steps that end in a fixed size, with a random output format.
Recipe random_recipe(uint64_t number);

/// Two random views after shared steps, of the fields image, mask, boxes and keypoints.
Recipe random_views(uint64_t number);

}  // namespace safeio::testing
