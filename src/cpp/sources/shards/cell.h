#pragma once

#include "base/dtype.h"
#include "sources/shards/format.h"

namespace safeio::shards {

/// What a part holds.
struct Cell {
  enum class Kind : uint8_t {
    Nothing,  ///< An empty list of no type.
    String,   ///< Of bytes.
    List,     ///< Of numbers, such as a feature's.
    Array
  };

  Kind kind = Kind::Nothing;
  DType dtype;
  std::vector<int64_t> shape;
  Bytes bytes;
};

/// The cell in a part's bytes. It may lie in them, or in `scratch`. Throws a Schema or Format error
/// whose cause goes on from the part's name.
void read_cell(Coding coding, Bytes stored, std::vector<uint8_t>& scratch, Cell& cell);

/// The integer that a text holds, with any blanks around it.
std::optional<int64_t> ascii_number(Bytes text);

}  // namespace safeio::shards
