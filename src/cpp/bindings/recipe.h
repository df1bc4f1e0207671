#pragma once

#include "bindings/bindings.h"

namespace safeio::bindings {

/// What a pipeline is made from.
void bind_recipe(py::module_& module);

}  // namespace safeio::bindings
