#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/buffer_pool.h"
#include "engine/sizes.h"
#include "sources/source.h"

namespace safeio {

/// One array of every batch: a field as it is stored, or an output of the recipe.
struct ColumnSpec {
  Field form;  ///< Without the batch's axis.
  size_t field = 0;
  std::optional<size_t> output;
  bool shares = false;  ///< Whether it gives a label as a share for each class, to be mixed.
  std::shared_ptr<BufferPool> pool;          ///< If its shape is fixed.
  std::unique_ptr<GrowingPool> ragged_pool;  ///< If not.
};

/// What stays the same from epoch to epoch: the source, the recipe, the shapes of a batch, and the
/// memory that is reused.
class Pipeline {
 public:
  /// Without a recipe, every field is delivered as it is stored. Unless the recipe fixes the
  /// images' size, it reads a few of them to learn it.
  Pipeline(std::shared_ptr<const Source> source, std::optional<Recipe> recipe, size_t batch_size,
           size_t prefetch, std::span<const int64_t> first_positions = {});

  [[nodiscard]] const Source& source() const { return *source_; }
  [[nodiscard]] const std::optional<Recipe>& recipe() const { return recipe_; }
  [[nodiscard]] size_t batch_size() const { return batch_size_; }
  [[nodiscard]] size_t prefetch() const { return prefetch_; }

  /// The fields that have a role, the first image first.
  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }

  [[nodiscard]] bool of_volumes() const { return recipe_ && has_voxels(inputs_[0].role); }

  /// In the order of the fields. One with several views has a column for each.
  [[nodiscard]] const std::vector<ColumnSpec>& columns() const { return columns_; }

  [[nodiscard]] const KnownSize& size_of(size_t branch) const { return sizes_[branch]; }

  [[nodiscard]] const Input& input_of(const Output& output) const;

  /// The shape of a sample of an image or a mask that has this size.
  [[nodiscard]] std::vector<int64_t> shape_of(const Output& output, Size size) const;

 private:
  void open_inputs();
  [[nodiscard]] int channels_of(const Output& output) const;
  [[nodiscard]] Field form_of(const Output& output) const;
  void add_column(ColumnSpec column);

  std::shared_ptr<const Source> source_;
  std::optional<Recipe> recipe_;
  size_t batch_size_, prefetch_;
  std::vector<Input> inputs_;
  std::vector<KnownSize> sizes_;
  std::vector<ColumnSpec> columns_;
};

}  // namespace safeio
