#pragma once

#include <optional>

#include "engine/batch.h"
#include "engine/renderer.h"
#include "engine/volume_renderer.h"

namespace safeio {

/// One thread's means of filling rows: read, plan, decode, transform, write.
class Worker {
 public:
  /// `reader` reads the pipeline's source.
  Worker(const Pipeline& pipeline, std::unique_ptr<Reader> reader);

  /// Fills a row, or leaves in it why it could not.
  void fill(BatchDraft& draft, size_t row, int64_t position, Rng rng) noexcept;

  /// Fills consecutive rows through the reader's short cut. If it returns false, use `fill`.
  bool fill_many(BatchDraft& draft, size_t first_row, std::span<const int64_t> positions) noexcept;

  Stopwatch watch;

 private:
  /// Has a field read into this worker's own memory.
  void set_aside(size_t field);
  void load(BatchDraft& draft, size_t row, int64_t position, Rng rng);
  void render(BatchDraft& draft, size_t row, Rng rng);
  void check_sizes(BatchDraft::Row& row) const;

  const Pipeline& pipeline_;
  std::unique_ptr<Reader> reader_;
  std::optional<Renderer> renderer_;
  std::optional<VolumeRenderer> volume_renderer_;
  std::vector<size_t> output_columns_;
  std::vector<Scratch> stored_;        ///< For each field that has a role and a fixed shape.
  std::vector<RegionReader> regions_;  ///< Likewise.
  Sample sample_;
  bool all_direct_ = true;  ///< Whether every field is read straight into the batch.
};

}  // namespace safeio
