#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "sources/hdf5/budget.h"
#include "sources/hdf5/column.h"
#include "sources/hdf5/source_base.h"

namespace safeio::hdf5 {

/// Where a field is stored, and how it is to be delivered.
struct FieldSpec {
  std::string name, dataset;
  std::vector<std::string> paths;  ///< Each file adds its rows.
  std::vector<size_t> axes;        ///< The stored axes in the order wanted, that of the rows first.
  DType dtype;
  bool unpack = false;  ///< Whether to heed netCDF's attributes.
};

/// Rows of HDF5 datasets. The caller has seen to it that the fields' shapes agree, and has better
/// words for it when they don't.
class HDF5Source : public SourceBase {
 public:
  /// `chunk_memory` is the budget in bytes for rows that are read together with others.
  HDF5Source(const std::vector<FieldSpec>& specs, uint64_t chunk_memory, const Limits& limits);

  [[nodiscard]] int64_t size() const override { return columns_.front().size(); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override;
  [[nodiscard]] Location locate(int64_t position) const override;

  /// Whether the order of reading matters, because not all blocks of rows fit the budget.
  [[nodiscard]] bool drops_blocks() const { return drops_blocks_; }
  [[nodiscard]] ShufflePlan shuffle_plan() const { return plan_shuffle(columns_); }

  /// How many blocks of rows each column has read into its cache so far.
  [[nodiscard]] std::vector<uint64_t> blocks_read() const;

 private:
  class RowReader;

  /// Where a field's rows come from. Members and packed numbers are converted only as they leave
  /// their column, so that the members of a dataset share its chunks, and those stay small.
  struct Take {
    size_t column = 0;
    bool has_regions = false;       ///< Whether each of its axes is one of the dataset's.
    std::vector<Element> elements;  ///< For each part, if its rows are stored elements.
  };

  void open_field(const FieldSpec& spec, std::span<const FieldSpec> earlier, Tree& tree);

  std::deque<Column> columns_;
  std::vector<Take> takes_;
  std::vector<std::string> paths_;  ///< Of the first field.
  bool drops_blocks_ = false;
};

}  // namespace safeio::hdf5
