#pragma once

#include <deque>

#include "sources/table/table.h"
#include "storage/whole_file.h"

namespace safeio {

/// How a source reads the rows of a table. It owns nothing, and costs nothing to make.
class TableRows {
 public:
  /// One thread's buffers, for the cells that name files.
  class Files {
   public:
    /// `owner` names the whole table among the bytes that are fetched ahead.
    Files(const void* owner, size_t fields, const Limits& limits);

   private:
    friend TableRows;
    std::deque<WholeFiles> each_;
  };

  /// In the columns that `of_files` marks, every cell is a path.
  TableRows(const Table& table, const std::vector<bool>& of_files, const Limits& limits)
      : table_(table), of_files_(of_files), limits_(limits) {}

  // These take positions, which start at the table's `first_row`, and act as a `Reader`'s do.

  void read(int64_t position, Sample& sample, Files& files) const;
  void read_many(std::span<const int64_t> positions, Sample& first) const;
  void will_need(int64_t position, const Files& files) const;

  /// The image's file if it has one, and otherwise the row.
  [[nodiscard]] Location locate(int64_t position) const;

 private:
  [[nodiscard]] Bytes cell(size_t field, int64_t row) const;
  [[nodiscard]] bool names_file(size_t field, int64_t row) const;
  [[nodiscard]] uint64_t number_of(size_t field, int64_t position) const;
  [[nodiscard]] std::string path_of(size_t field, int64_t row) const;
  [[nodiscard]] bool has_fault(size_t field, int64_t row) const;
  [[nodiscard]] bool is_good(size_t field, int64_t row) const;
  void require_good(size_t field, int64_t row) const;
  [[nodiscard]] Location place_of(int64_t row) const;

  const Table& table_;
  const std::vector<bool>& of_files_;
  const Limits& limits_;
};

/// Marks the fields that `numbers` lists.
std::vector<bool> marked(size_t fields, std::span<const size_t> numbers);

}  // namespace safeio
