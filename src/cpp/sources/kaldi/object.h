#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sources/kaldi/array.h"

namespace safeio::kaldi {

/// One named array of a table's value. A plain matrix or vector is the single part "data".
struct Part {
  enum Role {
    Input,
    Target,       ///< Named like an output, in an example that doesn't say which are.
    Supervision,  ///< A chain example's output: graphs, with no array to read.
  };

  std::string name;
  Role role = Input;
  Form form;
  int32_t first_time = 0, last_time = 0;  ///< Of its rows, in an example.
};

struct Object {
  enum Kind { Array, Example, ChainExample };

  Kind kind = Array;
  std::vector<Part> parts;
};

/// Where the values of the part with a name should go; null steps over them.
using Destinations = std::function<Values*(std::string_view name)>;

/// Reads the value of a table's entry, and leaves `cursor` just after it.
Object read_object(Cursor& cursor, const Destinations& destinations = {});

}  // namespace safeio::kaldi
