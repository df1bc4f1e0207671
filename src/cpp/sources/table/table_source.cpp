#include "sources/table/table_source.h"

#include <algorithm>
#include <deque>

#include "storage/storage.h"
#include "storage/whole_file.h"

namespace safeio {
namespace {

void require_whole(const TableColumn& column, size_t rows) {
  const size_t unit = column.field.unit_bytes();
  const auto fits = [&](size_t row) {
    if (!column.faults.empty() && column.faults[row] != 0)
      return static_cast<size_t>(column.faults[row]) <= column.complaints.size();
    if (column.cells.empty()) return true;
    const size_t size = column.cells[row].size();
    return column.field.varies() ? size % std::max<size_t>(unit, 1) == 0 : size == unit;
  };
  const auto all_or_none = [&](const auto& list) { return list.empty() || list.size() == rows; };
  const bool dense = !column.field.varies() && column.rows.size() == rows * unit;
  bool whole = (column.cells.empty() ? dense || rows == 0 : column.cells.size() == rows) &&
               all_or_none(column.faults) && all_or_none(column.names_file);
  for (size_t row = 0; whole && row < rows; ++row) whole = fits(row);
  if (!whole) throw Error(ErrorKind::Internal, "a column does not fit its table");
}

class TableSource final : public Source {
 public:
  TableSource(std::shared_ptr<const Table> table, std::span<const size_t> of_files,
              const Limits& limits)
      : Source(limits), table_(std::move(table)), of_files_(table_->columns.size()) {
    for (const TableColumn& column : table_->columns) {
      require_whole(column, table_->rows);
      fields_.push_back(column.field);
    }
    for (const size_t field : of_files) of_files_.at(field) = true;
  }

  [[nodiscard]] int64_t size() const override { return table_->rows; }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override {
    return std::make_unique<RowReader>(*this);
  }

  /// The image's file if it has one, and otherwise the row.
  [[nodiscard]] Location locate(int64_t row) const override {
    if (is_good(0, row) && names_file(0, row)) return {.path = path_of(0, row), .record = row};
    return place_of(row);
  }

 private:
  class RowReader final : public Reader {
   public:
    explicit RowReader(const TableSource& source)
        : source_(source), columns_(source.table_->columns) {
      for (const TableColumn& column : columns_) files_.emplace_back(&column, source.limits());
    }

    void read(int64_t row, Sample& sample) override {
      for (size_t i = 0; i < columns_.size(); ++i) source_.require_good(i, row);
      for (size_t i = 0; i < columns_.size(); ++i) {
        if (!columns_[i].field.varies()) {
          std::ranges::copy(source_.cell(i, row), sample.values[i].into);
        } else if (source_.names_file(i, row)) {
          sample.values[i].bytes = files_[i].read(row, source_.path_of(i, row));
        } else {
          sample.values[i].bytes = source_.cell(i, row);
        }
      }
    }

    bool read_many(std::span<const int64_t> rows, Sample& first) override {
      for (size_t i = 0; i < columns_.size(); ++i) {
        uint8_t* into = first.values[i].into;
        for (const int64_t row : rows) {
          source_.require_good(i, row);
          into = std::ranges::copy(source_.cell(i, row), into).out;
        }
      }
      return true;
    }

    void will_need(int64_t row) override {
      for (size_t i = 0; i < columns_.size(); ++i) source_.require_good(i, row);
      for (size_t i = 0; i < columns_.size(); ++i) {
        if (source_.names_file(i, row)) files_[i].will_need(row, source_.path_of(i, row));
      }
    }

   private:
    const TableSource& source_;
    const std::vector<TableColumn>& columns_;
    std::deque<WholeFiles> files_;
  };

  [[nodiscard]] Bytes cell(size_t field, int64_t row) const {
    const TableColumn& column = table_->columns[field];
    if (!column.cells.empty()) return column.cells[row];
    const size_t unit = column.field.unit_bytes();
    return column.rows.subspan(row * unit, unit);
  }

  [[nodiscard]] bool names_file(size_t field, int64_t row) const {
    const std::vector<bool>& marks = table_->columns[field].names_file;
    return of_files_[field] || (!marks.empty() && marks[row]);
  }

  [[nodiscard]] std::string path_of(size_t field, int64_t row) const {
    const std::string_view name = as_text(cell(field, row));
    return std::string(name.starts_with('/') || is_url(name) ? std::string_view() : table_->root)
        .append(name);
  }

  [[nodiscard]] bool has_fault(size_t field, int64_t row) const {
    const std::vector<int32_t>& faults = table_->columns[field].faults;
    return !faults.empty() && faults[row] != 0;
  }

  [[nodiscard]] bool is_good(size_t field, int64_t row) const {
    if (has_fault(field, row)) return false;
    const std::string_view text = as_text(cell(field, row));
    if (!names_file(field, row)) return text.size() <= limits().record_bytes;
    return !text.empty() && text.find('\0') == std::string_view::npos;
  }

  void require_good(size_t field, int64_t row) const {
    if (is_good(field, row)) return;
    const TableColumn& column = table_->columns[field];
    try {
      if (has_fault(field, row)) {
        const TableColumn::Complaint& complaint = column.complaints[column.faults[row] - 1];
        throw Error(ErrorKind::Schema, cat("row ", row, " ", complaint.cause), complaint.hint);
      }
      if (names_file(field, row)) {
        throw Error(ErrorKind::Schema,
                    cat("row ", row, " has ", quote(as_text(cell(field, row))), " in the column ",
                        quote(column.name), ", which is no path"));
      }
      throw_past_limit(cat("the cell has ", with_commas(cell(field, row).size()), " bytes"),
                       "record_bytes", limits().record_bytes);
    } catch (Error& error) {
      error.at(place_of(row)).at({.dataset = column.name});
      throw;
    }
  }

  [[nodiscard]] Location place_of(int64_t row) const {
    Location where{.record = row};
    const auto after =
        std::ranges::upper_bound(table_->origins, row, {}, &Table::Origin::first_row);
    if (after != table_->origins.begin()) where.path = std::prev(after)->path;
    if (row < std::ssize(table_->linenos)) where.lineno = table_->linenos[row];
    return where;
  }

  std::shared_ptr<const Table> table_;
  std::vector<bool> of_files_;
};

}  // namespace

std::shared_ptr<Source> table_source(std::shared_ptr<const Table> table,
                                     std::span<const size_t> of_files, const Limits& limits) {
  if (table->columns.empty()) throw Error(ErrorKind::Internal, "a table has no column");
  return std::make_shared<TableSource>(std::move(table), of_files, limits);
}

}  // namespace safeio
