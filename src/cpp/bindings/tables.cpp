#include "bindings/bindings.h"

namespace safeio::bindings {

void bind_tables(py::module_& /*module*/) {}

}  // namespace safeio::bindings
