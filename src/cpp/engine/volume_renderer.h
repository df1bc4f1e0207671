#pragma once

#include "engine/input.h"
#include "engine/stats.h"
#include "engine/stored_array.h"

namespace safeio {

/// The shape of a sample of `input` after the recipe's steps.
std::vector<int64_t> shape_after(const Recipe& recipe, const Input& input);

/// As `Renderer`, for a recipe of volumes. It reads only what the crops keep.
class VolumeRenderer {
 public:
  /// `inputs` are the fields of the recipe's outputs, the first volume first.
  VolumeRenderer(const Recipe& recipe, const std::vector<Input>& inputs);
  VolumeRenderer(const VolumeRenderer&) = delete;
  VolumeRenderer& operator=(const VolumeRenderer&) = delete;

  /// `place` gives the memory of an output, by its number.
  void render(const Sample& sample, Rng rng, const std::function<uint8_t*(size_t)>& place,
              Stopwatch& watch);

 private:
  [[nodiscard]] Volume::Sides sides_of(const Input& input) const;
  ArrayView look(const Input& input, const Volume& volume);
  std::optional<Volume::Sides> pick_labelled(const Input& mask, const Volume& volume, Rng& rng);
  void write(const Input& input, const ArrayView& view, const OutputFormat& format, uint8_t* into);
  void change(std::span<float> values, size_t channel, const OutputFormat& format);

  const Recipe& recipe_;
  const std::vector<Input>& inputs_;
  const Sample* sample_ = nullptr;
  Plan plan_;
  Volume::Sides expected_;
  std::vector<Rng> noises_;
  Scratch stored_, row_, values_;
};

}  // namespace safeio
