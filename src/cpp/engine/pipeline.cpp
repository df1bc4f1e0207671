#include "engine/pipeline.h"

#include <algorithm>

#include "sources/sample_reader.h"

namespace safeio {

Pipeline::Pipeline(std::shared_ptr<const Source> source, std::optional<ImageRecipe> recipe,
                   size_t batch_size, size_t prefetch)
    : source_(std::move(source)),
      batch_size_(batch_size),
      prefetch_(prefetch),
      fields_(source_->fields()) {
  if (recipe) {
    images_ = std::make_unique<ImageShared>(std::move(*recipe), *source_);
    image_size_ = learn_image_size();
    const OutputFormat& format = images_->recipe.format;
    fields_[0] = {fields_[0].name, format.dtype,
                  image_shape(image_size_.value_or(Size{Field::kVarying, Field::kVarying}))};
    const uint64_t values = image_size_.value_or(Size{}).area() * images_->recipe.channels;
    if (!format.mean_image.empty() && format.mean_image.size() != values) {
      throw Error(ErrorKind::Config, cat("the mean image has ", format.mean_image.size(),
                                         " values, but the output has ", values));
    }
  }
  for (const Field& field : fields_) {
    const bool fixed = std::ranges::count(field.shape, Field::kVarying) == 0;
    size_t bytes = 0;
    if (fixed && __builtin_mul_overflow(field.unit_bytes(), batch_size, &bytes))
      throw std::bad_alloc();
    // The consumer holds one batch, and for a moment the one before it.
    pools_.push_back(fixed ? std::make_shared<BufferPool>(bytes, prefetch + 2) : nullptr);
    ragged_pools_.push_back(fixed ? nullptr : std::make_unique<GrowingPool>(prefetch + 2));
  }
}

std::vector<int64_t> Pipeline::image_shape(Size size) const {
  const ImageRecipe& recipe = images_->recipe;
  if (recipe.format.channels_last) return {size.height, size.width, recipe.channels};
  return {recipe.channels, size.height, size.width};
}

std::optional<Size> Pipeline::learn_image_size() {
  ImageStage stage(*images_, *source_);
  if (const std::optional<Size> fixed = stage.fixed_size()) return fixed;

  // Look at the first few good samples, and at more only while there is none.
  constexpr int64_t kEnough = 32;
  SampleReader reader(*source_);
  std::vector<Size> sizes;
  std::optional<Error> first_failure;
  for (int64_t i = 0; i < source_->size() && (i < kEnough || sizes.empty()); ++i) {
    try {
      sizes.push_back(stage.plan(reader.read(i).values[0].bytes, Rng(0, 0, i)));
    } catch (Error& error) {
      if (!error.skippable()) throw;
      if (!first_failure) first_failure = error.at(source_->locate(i));
    }
  }
  if (batch_size_ == 1) return std::nullopt;
  if (sizes.empty()) {
    if (!first_failure) return Size{1, 1};
    first_failure->cause += "; the source has no good sample";
    throw *std::move(first_failure);
  }
  const auto votes = [&](Size size) { return std::ranges::count(sizes, size); };
  const Size commonest = *std::ranges::max_element(sizes, {}, votes);
  if (2 * votes(commonest) > std::ssize(sizes)) return commonest;
  const Size other = *std::ranges::find_if(sizes, [&](Size size) { return size != commonest; });
  throw Error(
      ErrorKind::Schema,
      cat("the images of a batch must have one size, but these come out as ", commonest.width, "x",
          commonest.height, ", ", other.width, "x", other.height, " and so on"),
      "end the transforms with a crop or with Resize((height, width))")
      .at({.path = source_->locate(0).path});
}

}  // namespace safeio
