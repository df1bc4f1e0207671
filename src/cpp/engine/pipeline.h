#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/buffer_pool.h"
#include "engine/image_stage.h"
#include "sources/source.h"

namespace safeio {

/// What stays the same from epoch to epoch: the source, the recipe, the shapes of a batch, and the
/// memory that is reused.
class Pipeline {
 public:
  /// Without a recipe, every field is delivered as it is stored. Unless the recipe fixes the
  /// images' size, it reads a few of them to learn it.
  Pipeline(std::shared_ptr<const Source> source, std::optional<ImageRecipe> recipe,
           size_t batch_size, size_t prefetch);

  [[nodiscard]] const Source& source() const { return *source_; }
  [[nodiscard]] ImageShared* images() const { return images_.get(); }
  [[nodiscard]] size_t batch_size() const { return batch_size_; }
  [[nodiscard]] size_t prefetch() const { return prefetch_; }

  /// The fields of a batch, without its first axis.
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }

  /// The size of every output image. In batches of one, images may keep sizes of their own.
  [[nodiscard]] std::optional<Size> image_size() const { return image_size_; }
  [[nodiscard]] std::vector<int64_t> image_shape(Size size) const;

  /// The pool of a field, or null if the field's shape is not fixed.
  [[nodiscard]] BufferPool* pool(size_t field) const { return pools_[field].get(); }

  /// The pool of a field whose shape is not fixed.
  [[nodiscard]] GrowingPool& ragged_pool(size_t field) const { return *ragged_pools_[field]; }

 private:
  std::optional<Size> learn_image_size();

  std::shared_ptr<const Source> source_;
  std::unique_ptr<ImageShared> images_;
  size_t batch_size_, prefetch_;
  std::optional<Size> image_size_;
  std::vector<Field> fields_;
  std::vector<std::shared_ptr<BufferPool>> pools_;
  std::vector<std::unique_ptr<GrowingPool>> ragged_pools_;
};

}  // namespace safeio
