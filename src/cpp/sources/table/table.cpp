#include "sources/table/table.h"

#include <algorithm>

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

}  // namespace

void require_whole(const Table& table) {
  if (table.columns.empty()) throw Error(ErrorKind::Internal, "a table has no column");
  for (const TableColumn& column : table.columns) require_whole(column, table.rows);
}

}  // namespace safeio
