#pragma once

#include "engine/pipeline.h"

namespace safeio::testing {

/// What to load.
struct Job {
  std::shared_ptr<const Source> source;
  std::optional<Recipe> recipe;
  size_t batch_size = 4;
};

/// Everything that one epoch delivered, as a string for each batch.
struct Epoch {
  std::vector<std::string> batches;
  size_t good = 0, bad = 0;
};

/// One shuffled epoch on one thread. Each sample must come once, or be reported once.
Epoch load_plainly(const Job& job, uint64_t seed);

/// Loads that epoch in every way that puts threads in each other's path: more of them than cores,
/// two runs at once, resumed, abandoned, stopped from outside, and from storage that is slow,
/// fails or hangs. No way may change a byte. Returns the plain epoch.
Epoch load_in_every_way(const Job& job, uint64_t seed);

}  // namespace safeio::testing
