#include "bindings/bindings.h"
#include "image/steps/geometry.h"

namespace safeio::bindings {

void bind_vision(py::module_& module) {
  module.def("resize_to", steps::resize_to, "size"_a, "filter"_a);
  module.def("resize_shorter", steps::resize_shorter, "shorter"_a, "longest"_a, "filter"_a);
  module.def("center_crop", steps::center_crop, "size"_a);
  module.def("random_crop", steps::random_crop, "size"_a, "padding"_a, "pad_if_needed"_a);
  module.def("random_resized_crop", steps::random_resized_crop, "size"_a, "scale"_a, "ratio"_a,
             "filter"_a);
  module.def("random_mirror", steps::random_mirror, "probability"_a);
}

}  // namespace safeio::bindings
