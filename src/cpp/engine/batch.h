#pragma once

#include <exception>
#include <vector>

#include "engine/pipeline.h"

namespace safeio {

/// One array of a finished batch, in C order.
struct Column {
  Buffer buffer;
  DType dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> lengths;  ///< For a field that varies, whose rows are padded with zeros.
                                 ///< With `pad_to`, an image has two: its height and width.
};

struct Batch {
  std::vector<Column> columns;
  std::vector<int64_t> positions, ids;
  size_t pad = 0;             ///< Trailing rows that are only filler.
  std::vector<Error> errors;  ///< The bad records that were left out, in order.
  std::vector<Notice> notices;
  std::exception_ptr failure;  ///< What could not be skipped. If set, there are no columns.
};

/// A batch being filled. Different threads may fill different rows at once.
class BatchDraft {
 public:
  /// What is known of one row.
  struct Row {
    int64_t position = 0;
    int64_t id = 0;
    std::exception_ptr failure;  ///< If set, the row's memory holds nothing usable.
    std::vector<Notice> notices;
    std::vector<std::vector<uint8_t>> ragged;  ///< For each column without a fixed shape.
    std::vector<Deferred> deferred;            ///< Likewise; if one is set, `ragged` is empty.
    std::vector<Size> sizes;  ///< Of each branch's images, where the pipeline fixes none.
  };

  explicit BatchDraft(const Pipeline& pipeline);

  /// Takes memory for a new batch.
  void open();

  Row& row(size_t index) { return rows_[index]; }

  /// Where a row of a fixed-shape column goes; null for others.
  [[nodiscard]] uint8_t* place(size_t column, size_t row) const {
    return buffers_[column] ? buffers_[column].get() + row * row_bytes_[column] : nullptr;
  }

  void copy_row(size_t from, size_t to);

  /// Hands the first `rows` rows over to `batch`.
  void close(size_t rows, Batch& batch);

 private:
  [[nodiscard]] Column pad_ragged(size_t number, size_t rows) const;
  [[nodiscard]] Column pad_images(size_t number, size_t rows) const;

  const Pipeline& pipeline_;
  std::vector<Row> rows_;
  std::vector<Buffer> buffers_;
  std::vector<size_t> row_bytes_;
};

}  // namespace safeio
