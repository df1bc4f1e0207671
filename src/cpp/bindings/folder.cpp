#include "bindings/bindings.h"

namespace safeio::bindings {

void bind_folder(py::module_& /*module*/) {}

}  // namespace safeio::bindings
