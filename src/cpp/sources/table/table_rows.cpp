#include "sources/table/table_rows.h"

#include <algorithm>

#include "storage/remote.h"

namespace safeio {

TableRows::Files::Files(const void* owner, size_t fields, const Limits& limits) {
  for (size_t i = 0; i < fields; ++i) each_.emplace_back(owner, limits);
}

void TableRows::read(int64_t position, Sample& sample, Files& files) const {
  const int64_t row = position - table_.first_row;
  for (size_t i = 0; i < table_.columns.size(); ++i) require_good(i, row);
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    if (!table_.columns[i].field.varies()) {
      std::ranges::copy(cell(i, row), sample.values[i].into);
    } else if (names_file(i, row)) {
      sample.values[i].bytes = files.each_[i].read(number_of(i, position), path_of(i, row));
    } else {
      sample.values[i].bytes = cell(i, row);
    }
  }
}

void TableRows::read_many(std::span<const int64_t> positions, Sample& first) const {
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    uint8_t* into = first.values[i].into;
    for (const int64_t position : positions) {
      require_good(i, position - table_.first_row);
      into = std::ranges::copy(cell(i, position - table_.first_row), into).out;
    }
  }
}

void TableRows::will_need(int64_t position, const Files& files) const {
  const int64_t row = position - table_.first_row;
  for (size_t i = 0; i < table_.columns.size(); ++i) require_good(i, row);
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    if (names_file(i, row)) files.each_[i].will_need(number_of(i, position), path_of(i, row));
  }
}

Location TableRows::locate(int64_t position) const {
  const int64_t row = position - table_.first_row;
  if (is_good(0, row) && names_file(0, row)) return {.path = path_of(0, row), .record = position};
  return place_of(row);
}

uint64_t TableRows::number_of(size_t field, int64_t position) const {
  return position * table_.columns.size() + field;
}

Bytes TableRows::cell(size_t field, int64_t row) const {
  const TableColumn& column = table_.columns[field];
  if (!column.cells.empty()) return column.cells[row];
  const size_t unit = column.field.unit_bytes();
  return column.rows.subspan(row * unit, unit);
}

bool TableRows::names_file(size_t field, int64_t row) const {
  const std::vector<bool>& marks = table_.columns[field].names_file;
  return of_files_[field] || (!marks.empty() && marks[row]);
}

std::string TableRows::path_of(size_t field, int64_t row) const {
  return path_from(table_.root, as_text(cell(field, row)), table_.access);
}

bool TableRows::has_fault(size_t field, int64_t row) const {
  const std::vector<int32_t>& faults = table_.columns[field].faults;
  return !faults.empty() && faults[row] != 0;
}

bool TableRows::is_good(size_t field, int64_t row) const {
  if (has_fault(field, row)) return false;
  const std::string_view text = as_text(cell(field, row));
  if (!names_file(field, row)) return text.size() <= limits_.record_bytes;
  return !text.empty() && text.find('\0') == std::string_view::npos;
}

void TableRows::require_good(size_t field, int64_t row) const {
  if (is_good(field, row)) return;
  const TableColumn& column = table_.columns[field];
  const int64_t position = table_.first_row + row;
  try {
    if (has_fault(field, row)) {
      const TableColumn::Complaint& complaint = column.complaints[column.faults[row] - 1];
      throw Error(ErrorKind::Schema, cat("row ", position, " ", complaint.cause), complaint.hint);
    }
    if (names_file(field, row)) {
      throw Error(ErrorKind::Schema,
                  cat("row ", position, " has ", quote(as_text(cell(field, row))),
                      " in the column ", quote(column.name), ", which is no path"));
    }
    throw_past_limit(cat("the cell has ", with_commas(cell(field, row).size()), " bytes"),
                     "record_bytes", limits_.record_bytes);
  } catch (Error& error) {
    error.at(place_of(row)).at({.dataset = column.name});
    throw;
  }
}

Location TableRows::place_of(int64_t row) const {
  Location where{.record = table_.first_row + row};
  const auto after = std::ranges::upper_bound(table_.origins, row, {}, &Table::Origin::first_row);
  if (after != table_.origins.begin()) where.path = std::prev(after)->path;
  if (row < std::ssize(table_.linenos)) where.lineno = table_.linenos[row];
  return where;
}

std::vector<bool> marked(size_t fields, std::span<const size_t> numbers) {
  std::vector<bool> marks(fields);
  for (const size_t field : numbers) marks.at(field) = true;
  return marks;
}

}  // namespace safeio
