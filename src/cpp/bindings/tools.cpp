#include "bindings/bindings.h"

namespace safeio::bindings {

void bind_tools(py::module_& /*module*/) {}

}  // namespace safeio::bindings
