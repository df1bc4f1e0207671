#include "bindings/bindings.h"

#include "bindings/python_calls.h"
#include "engine/input.h"
#include "image/jpeg/memory.h"
#include "image/steps/boxes.h"
#include "image/steps/scaling.h"
#include "image/steps/structure.h"
#include "image/steps/volumes.h"
#include "storage/crew.h"

namespace safeio::bindings {
namespace {

Output make_output(size_t field, Role role, size_t branch, const std::string& dtype,
                   bool channels_last, bool converts_mask, const std::vector<float>& mean,
                   const std::vector<float>& gain, const Flat<float>& mean_image,
                   const std::string& stored_dtype, int stored_channels, int channels) {
  OutputFormat format{.dtype = dtype_named(dtype),
                      .channels_last = channels_last,
                      .converts_mask = converts_mask,
                      .mean_image = {mean_image.data(), mean_image.data() + mean_image.size()}};
  for (size_t c = 0; c < std::max(mean.size(), gain.size()); ++c) {
    format.bands.push_back({c < mean.size() ? mean[c] : 0, c < gain.size() ? gain[c] : 1});
    if (c >= format.values.mean.size()) continue;
    format.values.mean[c] = format.bands[c][0];
    format.values.gain[c] = format.bands[c][1];
  }
  return {field, role, branch, format, {dtype_named(stored_dtype), stored_channels}, channels};
}

/// `function(image, seed)` returns a C-ordered array of the image's type and channels, or the words
/// for what is wrong with the user's result.
std::shared_ptr<Step> python_step(py::object function, std::string name) {
  return steps::through_function([function = keep(std::move(function)), name = std::move(name)](
                                     const View& image, uint64_t seed, Scratch& memory) {
    // Python may never return, but its time says nothing of the storage.
    constexpr size_t kNeverSlow = size_t{1} << 50;
    const Waiting waiting(name, kNeverSlow);
    View made;
    const auto work = [&] {
      py::array given(to_numpy(image.dtype), {image.height, image.width, image.channels});
      copy_pixels(image, false, static_cast<uint8_t*>(given.mutable_data()), memory);
      const py::object result = call(function.get(), py::make_tuple(given, seed));
      if (py::isinstance<py::str>(result)) {
        throw Error(
            ErrorKind::Schema, cat(name, " returned ", result.cast<std::string>()),
            "return a NumPy array of (H, W, C), with the type and channels that it was given");
      }
      const auto array = result.cast<py::array>();
      const Size size{static_cast<int>(array.shape(1)), static_cast<int>(array.shape(0))};
      made = make_image(memory, size, image.channels, image.dtype);
      std::memcpy(made.data, array.data(), array.nbytes());
    };
    with_python(work, [&](const py::error_already_set& raised) {
      return Error(ErrorKind::Data, cat(name, " raised ", describe_exception(raised)));
    });
    return made;
  });
}

void bind_targets(py::module_& module) {
  using namespace steps;
  py::class_<IoUCrop>(module, "IoUCrop")
      .def(py::init<Interval, Interval, std::vector<double>, int>(), "scale"_a, "aspect"_a,
           "overlaps"_a, "trials"_a);
  py::enum_<BoxFormat>(module, "BoxFormat")
      .value("XYXY", BoxFormat::Corners)
      .value("XYWH", BoxFormat::CornerAndSize)
      .value("CXCYWH", BoxFormat::CentreAndSize);
  module.def("random_iou_crop", random_iou_crop, "settings"_a);
  module.def("sanitize_boxes", sanitize_boxes, "least_side"_a, "least_area"_a);
  module.def("clamp_boxes", clamp_boxes);
  module.def("deliver_boxes_as", deliver_boxes_as, "format"_a);
  module.def("scale_jitter", scale_jitter, "target"_a, "scale"_a, "how"_a);
  module.def("random_shortest_size", random_shortest_size, "shorter"_a, "longest"_a, "how"_a);
  module.def("random_resize", random_resize, "least"_a, "end"_a, "how"_a);
  module.def("random_zoom_out", random_zoom_out, "probability"_a, "sides"_a, "fill"_a);
  module.def("pad_up_to", pad_up_to, "size"_a, "fill"_a);
  module.def("random_transpose", random_transpose, "probability"_a);
  module.def("shuffle_channels", shuffle_channels);
  module.def("center_crop_volume", center_crop_volume, "size"_a);
  module.def("random_crop_volume", random_crop_volume, "size"_a, "foreground"_a);
  module.def("random_flip_volume", random_flip_volume, "axis"_a, "probability"_a);
  module.def("change_volume", change_volume, "probability"_a, "factor"_a, "deviation"_a, "units"_a);
  module.def(
      "stored_voxel_type",
      [](const Source& source, size_t field) {
        const PixelType type = stored_voxel_type(source, field);
        return std::pair(name_of(type.dtype), type.channels);
      },
      "source"_a, "field"_a);
}

}  // namespace

void bind_recipe(py::module_& module) {
  py::module_ targets = module.def_submodule("targets");
  bind_targets(targets);
  module.def("one_of_lists", steps::one_of_lists, "lists"_a, "weights"_a);
  module.def("shuffled_lists", steps::shuffled_lists, "lists"_a);
  module.def("corner_crop", steps::corner_crop, "size"_a, "right"_a, "bottom"_a);
  module.def("to_channels", steps::to_channels, "channels"_a);
  module.def("python_step", python_step, "function"_a, "name"_a);
  module.def(
      "stored_pixel_type",
      [](const Source& source, size_t field, bool keep_depth) {
        const PixelType type =
            without_gil([&] { return stored_pixel_type(source, field, keep_depth); });
        return std::pair(name_of(type.dtype), type.channels);
      },
      "source"_a, "field"_a, "keep_depth"_a);

  py::class_<Branch>(module, "Branch").def(py::init<Steps, size_t>(), "steps"_a, "parent"_a);
  py::class_<Output>(module, "Output")
      .def(py::init(&make_output), py::kw_only(), "field"_a, "role"_a, "branch"_a, "dtype"_a,
           "channels_last"_a, "converts_mask"_a, "mean"_a, "gain"_a, "mean_image"_a,
           "stored_dtype"_a, "stored_channels"_a, "channels"_a);
  py::enum_<Mixing::Kind>(module, "Mix")
      .value("NONE", Mixing::Kind::None)
      .value("MIX_UP", Mixing::Kind::MixUp)
      .value("CUT_MIX", Mixing::Kind::CutMix);
  py::class_<Mixing>(module, "Mixing")
      .def(py::init<std::vector<Mixing::Kind>, std::vector<double>, std::vector<double>, size_t,
                    int64_t>(),
           py::kw_only(), "kinds"_a, "alphas"_a, "weights"_a, "label_field"_a, "classes"_a);
  py::class_<Recipe>(module, "Recipe")
      .def(py::init<std::vector<Branch>, std::vector<Output>, int, bool, bool, uint64_t, uint64_t,
                    bool, bool, bool, std::optional<Mixing>, int>(),
           py::kw_only(), "branches"_a, "outputs"_a, "channels"_a, "exif"_a, "reduced_decode"_a,
           "seek_bytes"_a, "cache_bytes"_a, "keep_depth"_a, "keep_channels"_a, "fill_truncated"_a,
           "mixing"_a, "pad_to"_a)
      .def_readwrite("jpeg_stores", &Recipe::jpeg_stores);
}

}  // namespace safeio::bindings
