#include "bindings/bindings.h"

namespace safeio::bindings {

void bind_hdf5(py::module_& /*module*/) {}

}  // namespace safeio::bindings
