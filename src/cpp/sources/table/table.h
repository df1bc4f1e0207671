#pragma once

#include "sources/source.h"

namespace safeio {

/// One field of a table, in memory that someone else owns.
struct TableColumn {
  struct Complaint {
    std::string cause, hint;
  };

  Field field;
  std::string name;  ///< The table's own, for errors.
  /// The values are either whole rows of a fixed shape, back to back, or a cell for each row.
  Bytes rows;
  std::vector<Bytes> cells;
  std::vector<bool> names_file;  ///< Empty, or whether each cell is the path of the value's file.
  /// Empty, or for each row 0 if it is good, and otherwise its complaint's number, from 1.
  std::vector<int32_t> faults;
  std::vector<Complaint> complaints;
};

struct Table {
  /// A file that the rows came from.
  struct Origin {
    int64_t first_row = 0;
    std::string path;
  };

  int64_t rows = 0;
  int64_t first_row = 0;  ///< If it is a part of a larger table, where it starts in that.
  std::vector<TableColumn> columns;
  std::string root;    ///< Where relative paths start, with its last slash.
  std::string access;  ///< For the URLs that cells name: see `path_from`.
  std::vector<Origin> origins;
  std::vector<int64_t> linenos;  ///< Of each row, for a text file.
  std::shared_ptr<void> memory;  ///< Keeps the columns' bytes in place.
};

/// Throws unless every column fits the table. Nothing may read it before.
void require_whole(const Table& table);

}  // namespace safeio
