#include "engine/volume_renderer.h"

#include <algorithm>
#include <map>

#include "base/normal.h"

namespace safeio {
namespace {

/// Stands for a depth that varies.
constexpr int64_t kAnyDepth = 1 << 29;

Volume::Sides stored_sides(const Input& input) {
  const int64_t* first = &input.shape[input.first_axis];
  return {first[0] == Field::kVarying ? kAnyDepth : first[0], first[1], first[2]};
}

Volume::Sides sides_after(const Recipe& recipe, const Input& input) {
  Plan plan;
  plan.volume.sides = stored_sides(input);
  Rng any(0, 0, 0);
  for (const auto& step : recipe.branches[0].steps) step->plan(plan, any);
  if (plan.volume.sides[0] != kAnyDepth) return plan.volume.sides;
  throw Error(ErrorKind::Config, cat("the volumes in ", quote(input.name), " differ in depth"),
              "end the transforms with a crop of three sizes");
}

std::string show(Volume::Sides sides) {
  return cat("(", sides[0], ", ", sides[1], ", ", sides[2], ")");
}

/// Calls `use(z, y, row)` for each row of a box of `sides`.
template <class Use>
void each_row(const Input& input, const ArrayView& view, Volume::Sides sides, const Use& use) {
  for (int64_t z = 0; z < sides[0]; ++z) {
    for (int64_t y = 0; y < sides[1]; ++y)
      use(z, y,
          view.data + z * view.steps[input.first_axis] + y * view.steps[input.first_axis + 1]);
  }
}

}  // namespace

std::vector<int64_t> shape_after(const Recipe& recipe, const Input& input) {
  std::vector<int64_t> shape = input.shape;
  std::ranges::copy(sides_after(recipe, input), &shape[input.first_axis]);
  return shape;
}

VolumeRenderer::VolumeRenderer(const Recipe& recipe, const std::vector<Input>& inputs)
    : recipe_(recipe), inputs_(inputs), expected_(sides_after(recipe, inputs[0])) {
  const auto mask = std::ranges::find(inputs, Role::VolumeMask, &Input::role);
  if (mask == inputs.end()) return;
  plan_.volume.pick_labelled = [this, mask](const Volume& volume, Rng& rng) {
    return pick_labelled(*mask, volume, rng);
  };
}

Volume::Sides VolumeRenderer::sides_of(const Input& input) const {
  Volume::Sides sides = stored_sides(input);
  if (sides[0] != kAnyDepth) return sides;
  const size_t slice = sides[1] * sides[2] * input.channels * input.type.dtype.size;
  sides[0] = static_cast<int64_t>(sample_->values[input.field].bytes.size() / slice);
  return sides;
}

void VolumeRenderer::render(const Sample& sample, Rng rng,
                            const std::function<uint8_t*(size_t)>& place, Stopwatch& watch) {
  sample_ = &sample;
  Volume& volume = plan_.volume;
  volume.start = {};
  volume.sides = sides_of(inputs_[0]);
  volume.flipped = {};
  volume.changes.clear();
  for (const Input& input : inputs_) {
    if (sides_of(input) == volume.sides) continue;
    throw Error(ErrorKind::Schema,
                cat(quote(input.name), " is ", show(sides_of(input)), ", but the volume ",
                    quote(inputs_[0].name), " is ", show(volume.sides)),
                "fields that are transformed together must have one size");
  }
  for (const auto& step : recipe_.branches[0].steps) step->plan(plan_, rng);
  if (volume.sides != expected_) {
    throw Error(ErrorKind::Config,
                cat("the volumes of a batch must have one size, but the transforms drew ",
                    show(expected_), " for some and ", show(volume.sides), " for another"),
                "end the transforms with a crop");
  }
  for (size_t i = 0; i < recipe_.outputs.size(); ++i) {
    const Input& input = *std::ranges::find(inputs_, recipe_.outputs[i].field, &Input::field);
    const ArrayView view = look(input, volume);
    watch.lap(Phase::Read);
    write(input, view, recipe_.outputs[i].format, place(i));
    watch.lap(Phase::Write);
  }
}

ArrayView VolumeRenderer::look(const Input& input, const Volume& volume) {
  Region region;
  std::ranges::copy(input.shape, region.count.begin());
  std::ranges::copy(volume.start, &region.start[input.first_axis]);
  std::ranges::copy(volume.sides, &region.count[input.first_axis]);
  return look_at(sample_->values[input.field], input.shape, input.type.dtype.size, region, stored_);
}

std::optional<Volume::Sides> VolumeRenderer::pick_labelled(const Input& mask, const Volume& volume,
                                                           Rng& rng) {
  const ArrayView view = look(mask, volume);
  const size_t run = mask.planar ? 1 : mask.channels, count = volume.sides[2] * run;
  const size_t bytes = count * mask.type.dtype.size;
  auto* labels = values_.reserve<float>(count);
  // One place for each label, which gives way to its n-th run of places by that run's share.
  struct Kept {
    int64_t seen = 0;
    Volume::Sides place{};
  };
  std::map<float, Kept> found;
  each_row(mask, view, volume.sides, [&](int64_t z, int64_t y, const uint8_t* row) {
    if (row[0] == 0 && std::memcmp(row, row + 1, bytes - 1) == 0) return;
    load_values(row, mask.type.dtype, count, labels);
    for (size_t x = 0, end = 0; x < count; x = end) {
      for (end = x + 1; end < count && labels[end] == labels[x];) ++end;
      if (labels[x] == 0 || std::isnan(labels[x])) continue;
      Kept& kept = found[labels[x]];
      kept.seen += static_cast<int64_t>(end - x);
      const auto drawn = static_cast<size_t>(rng.uniform() * static_cast<double>(kept.seen));
      if (drawn < end - x) kept.place = {z, y, static_cast<int64_t>((x + drawn) / run)};
    }
  });
  if (found.empty()) return std::nullopt;
  return std::next(found.begin(), rng.between(0, static_cast<int>(found.size()) - 1))->second.place;
}

void VolumeRenderer::write(const Input& input, const ArrayView& view, const OutputFormat& format,
                           uint8_t* into) {
  const Volume& volume = plan_.volume;
  const DType stored = input.type.dtype;
  const bool mapped =
      input.role == Role::Volume && (format.changes(stored) || !volume.changes.empty());
  const size_t size = mapped ? format.dtype.size : stored.size;
  const auto [depth, height, width] = volume.sides;
  // In elements: between the voxels of a channel, and between the channels of a voxel.
  const ptrdiff_t spacing = input.planar ? 1 : input.channels;
  const ptrdiff_t plane = input.planar ? depth * height * width : 1;
  const bool backwards = volume.flipped[2];
  uint8_t* gathered = row_.reserve(width * std::max(size, stored.size));
  const std::span values(values_.reserve<float>(width), width);
  noises_.clear();
  for (const Volume::Change& change : volume.changes)
    noises_.emplace_back(change.seed, input.field, 0);

  for (ptrdiff_t channel = 0; channel < input.channels; ++channel) {
    const ptrdiff_t offset = channel * view.steps[input.planar ? 0 : 3];
    each_row(input, view, volume.sides, [&](int64_t z, int64_t y, const uint8_t* row) {
      if (volume.flipped[0]) z = volume.sides[0] - 1 - z;
      if (volume.flipped[1]) y = volume.sides[1] - 1 - y;
      const int64_t count = volume.sides[2];
      uint8_t* to = into + (channel * plane + (z * volume.sides[1] + y) * count * spacing) * size;
      const uint8_t* from = row + offset + (backwards ? (count - 1) * spacing * stored.size : 0);
      const ptrdiff_t step = backwards ? -spacing : spacing;
      if (!mapped) return copy_spaced(from, step, to, spacing, size, count);
      if (step != 1) copy_spaced(from, step, gathered, 1, stored.size, count);
      load_values(step != 1 ? gathered : from, stored, count, values.data());
      change(values, channel, format);
      store_values(values.data(), count, format.dtype, spacing == 1 ? to : gathered);
      if (spacing != 1) copy_spaced(gathered, 1, to, spacing, size, count);
    });
  }
}

void VolumeRenderer::change(std::span<float> values, size_t channel, const OutputFormat& format) {
  for (size_t i = 0; i < noises_.size(); ++i) {
    const Volume::Change& change = plan_.volume.changes[i];
    const auto [mean, gain] = change.units->at(channel);
    if (change.factor != 1) {
      for (float& value : values) value = (value - mean) * change.factor + mean;
    }
    if (change.deviation != 0) add_noise(values, change.deviation / gain, noises_[i]);
  }
  const auto [mean, gain] = format.bands.at(channel);
  for (float& value : values) value = (value - mean) * gain;
}

}  // namespace safeio
