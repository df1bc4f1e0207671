#pragma once

#include "sources/table/table.h"

namespace safeio {

/// The rows of `table`. In the columns that `of_files` numbers, every cell is a path.
std::shared_ptr<Source> table_source(std::shared_ptr<const Table> table,
                                     std::span<const size_t> of_files, const Limits& limits);

}  // namespace safeio
