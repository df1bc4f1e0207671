#pragma once

#include "bindings/bindings.h"

namespace safeio::bindings {

/// Caffe's databases and means. The contracts are in _core/lmdb.pyi.
void bind_lmdb(py::module_& module);

}  // namespace safeio::bindings
