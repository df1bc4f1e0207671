#pragma once

#include "sources/shards/column.h"
#include "sources/shards/shard_set.h"

namespace safeio::shards {

struct Schema {
  std::vector<Column> columns;
  std::vector<std::string> parts;  ///< The names of all that the surveyed samples have.
  std::vector<Wish> lacking;       ///< Those that are not optional, and that none of them meets.
};

/// Looks at the first samples and, if they lack a field, at some from all over the set.
Schema survey(const ShardSet& set, const std::vector<Wish>& wishes);

}  // namespace safeio::shards
