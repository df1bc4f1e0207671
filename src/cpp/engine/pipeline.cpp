#include "engine/pipeline.h"
#include "engine/volume_renderer.h"

#include <algorithm>

namespace safeio {

Pipeline::Pipeline(std::shared_ptr<const Source> source, std::optional<Recipe> recipe,
                   size_t batch_size, size_t prefetch, std::span<const int64_t> first_positions)
    : source_(std::move(source)),
      recipe_(std::move(recipe)),
      batch_size_(batch_size),
      prefetch_(prefetch) {
  if (recipe_) {
    open_inputs();
    if (!of_volumes())
      sizes_ = settle_sizes(*recipe_, inputs_, *source_, batch_size, first_positions);
  }
  for (size_t field = 0; field < source_->fields().size(); ++field) {
    const size_t before = columns_.size();
    for (size_t i = 0; recipe_ && i < recipe_->outputs.size(); ++i) {
      if (recipe_->outputs[i].field == field) add_column({form_of(recipe_->outputs[i]), field, i});
    }
    if (columns_.size() > before) continue;
    const Field& stored = source_->fields()[field];
    if (recipe_ && recipe_->mixing && recipe_->mixing->label_field == field) {
      add_column({{stored.name, kFloat32, {recipe_->mixing->classes}}, field, {}, true});
    } else {
      add_column({stored, field});
    }
  }
}

void Pipeline::open_inputs() {
  for (const Output& output : recipe_->outputs) {
    if (output.field >= source_->fields().size())
      throw Error(ErrorKind::Internal, "an output has no field");
    if (inputs_.empty() || inputs_.back().field != output.field) {
      inputs_.emplace_back(*source_, output, *recipe_);
    }
  }
  const auto image = std::ranges::find_if(inputs_, [](const Input& input) {
    return input.role == Role::Image || input.role == Role::Volume;
  });
  if (image == inputs_.end()) throw Error(ErrorKind::Internal, "a recipe has no image");
  std::rotate(inputs_.begin(), image, image + 1);

  const auto remembers = [](const Input& input) {
    return input.encoded && input.role == Role::Image;
  };
  const auto shares = static_cast<uint64_t>(std::ranges::count_if(inputs_, remembers));
  for (Input& input : inputs_) {
    if (!remembers(input)) continue;
    input.seek_index = std::make_unique<SampleStore>(source_->size(), recipe_->seek_bytes / shares);
    input.cache = std::make_unique<SampleStore>(source_->size(), recipe_->cache_bytes / shares);
  }
}

const Input& Pipeline::input_of(const Output& output) const {
  return *std::ranges::find(inputs_, output.field, &Input::field);
}

int Pipeline::channels_of(const Output& output) const {
  return output.channels > 0 ? output.channels : input_of(output).type.channels;
}

std::vector<int64_t> Pipeline::shape_of(const Output& output, Size size) const {
  if (output.role == Role::Mask) return {size.height, size.width};
  if (output.format.channels_last) return {size.height, size.width, channels_of(output)};
  return {channels_of(output), size.height, size.width};
}

Field Pipeline::form_of(const Output& output) const {
  const Input& input = input_of(output);
  const DType stored = source_->fields()[output.field].dtype;
  if (has_voxels(output.role)) {
    return {input.name, output.role == Role::Volume ? output.format.dtype : stored,
            shape_after(*recipe_, input)};
  }
  if (!has_pixels(output.role)) {
    Field rows{input.name, output.role == Role::PerBox ? stored : kFloat32, input.point_shape};
    rows.shape.insert(rows.shape.begin(), Field::kVarying);
    return rows;
  }
  std::optional<Size> size = sizes_[output.branch].size;
  if (size) size = Size{size->width * input.scale, size->height * input.scale};
  const OutputFormat& format = output.format;
  const uint64_t values = size.value_or(Size{}).area() * channels_of(output);
  if (!format.mean_image.empty() && format.mean_image.size() != values) {
    throw Error(ErrorKind::Config, cat("the mean image has ", format.mean_image.size(),
                                       " values, but the output has ", values));
  }
  return {input.name,
          output.role == Role::Image || format.converts_mask ? format.dtype : input.type.dtype,
          shape_of(output, size.value_or(Size{Field::kVarying, Field::kVarying}))};
}

void Pipeline::add_column(ColumnSpec column) {
  // The consumer holds one batch, and for a moment the one before it.
  const size_t most_idle = prefetch_ + 2;
  size_t bytes = 0;
  if (std::ranges::count(column.form.shape, Field::kVarying) > 0) {
    column.ragged_pool = std::make_unique<GrowingPool>(most_idle);
  } else if (__builtin_mul_overflow(column.form.unit_bytes(), batch_size_, &bytes)) {
    throw std::bad_alloc();
  } else {
    column.pool = std::make_shared<BufferPool>(bytes, most_idle);
  }
  columns_.push_back(std::move(column));
}

}  // namespace safeio
