#include "bindings/bindings.h"
#include "image/steps/affine.h"
#include "image/steps/erasing.h"
#include "image/steps/geometry.h"
#include "image/steps/perspective.h"
#include "image/steps/photometric.h"
#include "image/steps/policies.h"
#include "image/steps/timm.h"

namespace safeio::bindings {
namespace {

using namespace steps;

void bind_policies(py::module_& module) {
  py::enum_<Convention>(module, "Convention")
      .value("TORCHVISION", Convention::Torchvision)
      .value("TORCHVISION_FILL", Convention::TorchvisionFill)
      .value("PILLOW", Convention::Pillow);
  py::class_<Brush>(module, "Brush")
      .def(py::init<Filter, Convention, Fill>(), "filter"_a, "convention"_a, "fill"_a);
  py::class_<Magnitude>(module, "Magnitude")
      .def(py::init<std::vector<double>, double, double, double, double, bool, bool, Interval>(),
           "levels"_a, "deviation"_a, "most"_a, "slope"_a, "offset"_a, "either_sign"_a, "whole"_a,
           "bounds"_a);
  using enum Operation::Kind;
  py::enum_<Operation::Kind>(module, "OperationKind")
      .value("Identity", Identity)
      .value("ShearX", ShearX)
      .value("ShearY", ShearY)
      .value("TranslateX", TranslateX)
      .value("TranslateY", TranslateY)
      .value("TranslateXShare", TranslateXShare)
      .value("TranslateYShare", TranslateYShare)
      .value("Rotate", Rotate)
      .value("Brightness", Brightness)
      .value("Color", Color)
      .value("Contrast", Contrast)
      .value("Sharpness", Sharpness)
      .value("Posterize", Posterize)
      .value("Solarize", Solarize)
      .value("SolarizeAdd", SolarizeAdd)
      .value("AutoContrast", AutoContrast)
      .value("Equalize", Equalize)
      .value("Invert", Invert)
      .value("Blur", Blur)
      .value("BlurUpTo", BlurUpTo);
  py::class_<Operation>(module, "Operation")
      .def(py::init<Operation::Kind, double, Magnitude, std::vector<Brush>>(), "kind"_a,
           "probability"_a, "magnitude"_a, "brushes"_a);
  module.def("policy", policy, "choices"_a, "count"_a, "weights"_a);
  module.def("augmix", augmix, "operations"_a, "width"_a, "depth"_a, "alpha"_a);
}

}  // namespace

void bind_vision(py::module_& module) {
  py::class_<Resizing>(module, "Resizing")
      .def(py::init<Filter, bool>(), "filter"_a, "as_torchvision"_a);
  py::class_<Canvas>(module, "Canvas")
      .def(py::init<Filter, Fill, std::optional<std::array<double, 2>>>(), "filter"_a, "fill"_a,
           "centre"_a);
  py::class_<Patch>(module, "Patch")
      .def(py::init<double, Interval, Interval, std::array<int, 2>>(), "probability"_a, "scale"_a,
           "ratio"_a, "count"_a);
  py::class_<Stretching>(module, "Stretching")
      .def(py::init<double, Interval, bool, double, Interval>(), "scale_probability"_a, "scale"_a,
           "scale_is_area"_a, "aspect_probability"_a, "aspect"_a);
  py::enum_<LevelChange::Kind>(module, "LevelChange")
      .value("INVERT", LevelChange::Kind::Invert)
      .value("SOLARIZE", LevelChange::Kind::Solarize)
      .value("POSTERIZE", LevelChange::Kind::Posterize)
      .value("AUTOCONTRAST", LevelChange::Kind::Autocontrast)
      .value("EQUALIZE", LevelChange::Kind::Equalize);
  bind_policies(module);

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
  module.def("erase_values", erase_values, "patch"_a, "means"_a, "deviations"_a, "flat"_a);
  module.def(
      "random_levels",
      [](double probability, LevelChange::Kind kind, float amount) {
        return random_levels(probability, {kind, amount});
      },
      "probability"_a, "kind"_a, "amount"_a);
  module.def("random_sharpness", random_sharpness, "probability"_a, "factor"_a);
  module.def("random_perspective", random_perspective, "distortion"_a, "probability"_a, "brush"_a);
  module.def("resize_keeping_ratio", resize_keeping_ratio, "size"_a, "longest"_a, "stretching"_a,
             "how"_a);
  module.def("crop_or_pad", crop_or_pad, "size"_a, "border"_a, "at_random"_a);
}

}  // namespace safeio::bindings
