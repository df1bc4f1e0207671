#pragma once

// The submodule for data that is already in Python. The contracts are in _core/memory.pyi.

#include "bindings/bindings.h"
#include "sources/source.h"

namespace safeio::bindings {

/// Tables and views.
void bind_memory(py::module_& module);
void bind_dataset(py::module_& module);
void bind_row_groups(py::module_& module);

/// Each file's first row and path.
using Origins = std::vector<std::pair<int64_t, std::string>>;

/// From a Python `Form`.
Field to_field(py::handle form);

}  // namespace safeio::bindings
