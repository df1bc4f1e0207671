#include "bindings/bindings.h"
#include "image/steps/affine.h"
#include "image/steps/erasing.h"
#include "image/steps/geometry.h"
#include "image/steps/photometric.h"

namespace safeio::bindings {

void bind_vision(py::module_& module) {
  using namespace steps;
  py::class_<Resizing>(module, "Resizing")
      .def(py::init<Filter, bool>(), "filter"_a, "as_torchvision"_a);
  py::class_<Canvas>(module, "Canvas")
      .def(py::init<Filter, Fill, std::optional<std::array<double, 2>>>(), "filter"_a, "fill"_a,
           "centre"_a);
  py::class_<Patch>(module, "Patch")
      .def(py::init<double, Interval, Interval>(), "probability"_a, "scale"_a, "ratio"_a);

  module.def("resize_to", resize_to, "size"_a, "how"_a);
  module.def("resize_shorter", resize_shorter, "shorter"_a, "longest"_a, "how"_a);
  module.def("center_crop", center_crop, "size"_a, "pad_if_needed"_a);
  module.def("random_crop", random_crop, "size"_a, "padding"_a, "pad_if_needed"_a);
  module.def("random_resized_crop", random_resized_crop, "size"_a, "scale"_a, "ratio"_a, "how"_a);
  module.def("random_mirror", random_mirror, "probability"_a);
  module.def("random_vertical_flip", random_vertical_flip, "probability"_a);
  module.def("border", border, "padding"_a);
  module.def("random_rotation", random_rotation, "degrees"_a, "expand"_a, "canvas"_a);
  module.def("random_affine", random_affine, "degrees"_a, "translate"_a, "scale"_a, "shear_x"_a,
             "shear_y"_a, "canvas"_a);
  module.def("colour_jitter", colour_jitter, "brightness"_a, "contrast"_a, "saturation"_a, "hue"_a);
  module.def("random_grey", random_grey, "probability"_a);
  module.def("gaussian_blur", gaussian_blur, "kernel"_a, "sigma"_a);
  module.def("erase_pixels", erase_pixels, "patch"_a, "fill"_a);
  module.def("erase_values", erase_values, "patch"_a, "means"_a, "deviations"_a);
}

}  // namespace safeio::bindings
