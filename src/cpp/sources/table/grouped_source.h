#pragma once

#include "sources/table/row_groups.h"

namespace safeio {

/// How a run reads groups before its workers need them.
struct GroupsAhead {
  size_t threads = 0;  ///< With 0, the workers ask for each group as they come to it.
  size_t rows = 0;
};

/// The rows of `groups`, each of which has `fields`. `of_files` is as for `table_source`.
std::shared_ptr<Source> grouped_source(std::shared_ptr<RowGroups> groups, std::vector<Field> fields,
                                       std::span<const size_t> of_files, GroupsAhead ahead,
                                       const Limits& limits);

}  // namespace safeio
