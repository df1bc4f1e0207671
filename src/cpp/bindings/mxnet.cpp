#include "bindings/bindings.h"

namespace safeio::bindings {

void bind_mxnet(py::module_& /*module*/) {}

}  // namespace safeio::bindings
