#pragma once

#include "bindings/bindings.h"

namespace safeio::bindings {

void bind_shards(py::module_& module);

}  // namespace safeio::bindings
