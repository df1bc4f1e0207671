#include "image/steps/mxnet.h"

#include <atomic>

#include "base/packed_boxes.h"
#include "bindings/bindings.h"
#include "image/arrays.h"
#include "image/steps/mxnet_detection.h"
#include "sources/box_row_source.h"
#include "sources/relabelled_source.h"

namespace safeio::bindings {
namespace {

/// An array on loan to MXNet, which gives it back from any thread once its engine is done with it.
/// That thread must not wait for the GIL, so it only puts the loan on a list for `collect`.
struct Loan {
  /// DLPack's DLManagedTensor.
  struct Tensor {
    const void* data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
    Loan* context;
    void (*deleter)(Tensor*);
  };

  static void give_back(Tensor* tensor) {
    Loan* loan = tensor->context;
    loan->next = returned.load();
    while (!returned.compare_exchange_weak(loan->next, loan)) {
    }
  }

  static void collect() {
    for (Loan* loan = returned.exchange(nullptr); loan != nullptr;) {
      delete std::exchange(loan, loan->next);
    }
  }

  static inline std::atomic<Loan*> returned;

  py::array array;
  std::vector<int64_t> shape;
  Tensor tensor{};
  Loan* next = nullptr;
};

/// A DLPack capsule of a C-contiguous array of numbers.
py::capsule lend(const py::array& array) {
  Loan::collect();
  auto loan = std::make_unique<Loan>();
  loan->array = array;
  loan->shape.assign(array.shape(), array.shape() + array.ndim());
  loan->tensor = {.data = array.data(),
                  .device_type = 1,
                  .ndim = static_cast<int32_t>(array.ndim()),
                  .code = static_cast<uint8_t>(std::string_view("iuf").find(array.dtype().kind())),
                  .bits = static_cast<uint8_t>(8 * array.itemsize()),
                  .lanes = 1,
                  .shape = loan->shape.data(),
                  .context = loan.get(),
                  .deleter = Loan::give_back};
  return py::capsule(&loan.release()->tensor, "dltensor", [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor") == 0) return;  // A consumer renamed it.
    Loan::give_back(static_cast<Loan::Tensor*>(PyCapsule_GetPointer(capsule, "dltensor")));
  });
}

/// `array` has three axes, and gaps only between its rows.
ImageArray borrow(const py::array& array) {
  const auto side = [&](int axis) { return static_cast<int>(array.shape(axis)); };
  return {const_cast<void*>(array.data()),
          {side(1), side(0)},
          side(2),
          {array.dtype().kind(), static_cast<size_t>(array.itemsize())},
          side(0) > 1 ? static_cast<size_t>(array.strides(0)) : 0};
}

void bind_arrays(py::module_& module) {
  module.def("lend", lend, "array"_a);
  module.def("collect", Loan::collect);
  module.def(
      "resize",
      [](const py::array& image, const py::array& into, int interpolation) {
        const ImageArray in = borrow(image), out = borrow(into);
        without_gil([&] { resize_array(in, out, interpolation); });
      },
      "image"_a, "into"_a, "interpolation"_a);
  module.def(
      "border",
      [](const py::array& image, const py::array& into, int left, int top, int type,
         std::array<double, 4> values) {
        const ImageArray in = borrow(image), out = borrow(into);
        without_gil([&] { border_array(in, out, left, top, type, values); });
      },
      "image"_a, "into"_a, "left"_a, "top"_a, "type"_a, "values"_a);
  module.def(
      "encode",
      [](const py::array& image, const std::string& extension, const std::vector<int>& options) {
        const ImageArray in = borrow(image);
        return py::bytes(
            as_text(without_gil([&] { return encode_array(in, extension, options); })));
      },
      "image"_a, "extension"_a, "options"_a);
}

template <class T>
steps::Range<T> to_range(std::array<T, 2> ends) {
  return {ends[0], ends[1]};
}

void bind_steps(py::module_& module) {
  using Floats = std::array<float, 2>;
  module.def(
      "geometry",
      [](Size size, int resize, int inter_method, bool rand_crop, bool random_resized_crop,
         Floats random_area, Floats aspect_ratio, Floats random_scale, Floats img_size,
         std::array<int, 2> crop_size, int max_rotate_angle, const std::vector<int>& rotate_list,
         float max_shear_ratio, int pad, uint8_t fill_value) {
        return steps::mxnet_geometry(
            {size, resize, inter_method, rand_crop, random_resized_crop, to_range(random_area),
             to_range(aspect_ratio), to_range(random_scale), to_range(img_size),
             to_range(crop_size), max_rotate_angle, rotate_list, max_shear_ratio, pad, fill_value});
      },
      "size"_a, py::kw_only(), "resize"_a, "inter_method"_a, "rand_crop"_a, "random_resized_crop"_a,
      "random_area"_a, "aspect_ratio"_a, "random_scale"_a, "img_size"_a, "crop_size"_a,
      "max_rotate_angle"_a, "rotate_list"_a, "max_shear_ratio"_a, "pad"_a, "fill_value"_a);
  module.def(
      "colour",
      [](float brightness, float contrast, float saturation, float pca_noise, int random_h,
         int random_s, int random_l) {
        return steps::mxnet_colour(
            {brightness, contrast, saturation, pca_noise, random_h, random_s, random_l});
      },
      py::kw_only(), "brightness"_a, "contrast"_a, "saturation"_a, "pca_noise"_a, "random_h"_a,
      "random_s"_a, "random_l"_a);
  module.def("lighting", steps::mxnet_lighting, "max_random_contrast"_a,
             "max_random_illumination"_a);
}

void bind_detection(py::module_& module) {
  using Floats = std::array<float, 2>;
  using Sampler = std::tuple<Floats, Floats, Floats, Floats, Floats, int>;
  module.def(
      "detection",
      [](Size size, int resize, int inter_method, std::array<Floats, 4> jitters,
         float rand_mirror_prob, float rand_pad_prob, float max_pad_scale, uint8_t fill_value,
         float rand_crop_prob, const std::vector<Sampler>& samplers,
         std::optional<float> emit_overlap, uint8_t resize_mode, float label_pad_value) {
        std::vector<steps::CropSampler> crops;
        crops.reserve(samplers.size());
        for (const auto& [scale, aspect, overlap, of_sample, of_object, trials] : samplers) {
          crops.push_back({to_range(scale), to_range(aspect), to_range(overlap),
                           to_range(of_sample), to_range(of_object), trials});
        }
        const auto jitter = [&](size_t i) { return steps::Jitter{jitters[i][0], jitters[i][1]}; };
        return steps::mxnet_detection(
            {size, resize, inter_method, jitter(0), jitter(1), jitter(2), jitter(3),
             rand_mirror_prob, rand_pad_prob, max_pad_scale, fill_value, rand_crop_prob, crops,
             emit_overlap, steps::MXNetDetection::ResizeMode{resize_mode}, label_pad_value});
      },
      "size"_a, py::kw_only(), "resize"_a, "inter_method"_a, "jitters"_a, "rand_mirror_prob"_a,
      "rand_pad_prob"_a, "max_pad_scale"_a, "fill_value"_a, "rand_crop_prob"_a, "samplers"_a,
      "emit_overlap"_a, "resize_mode"_a, "label_pad_value"_a);
  module.def(
      "box_rows",
      [](const std::shared_ptr<Source>& images, size_t room, size_t label_width, float pad_value) {
        return box_row_source(images, {room, label_width, pad_value});
      },
      "images"_a, "room"_a, "label_width"_a, "pad_value"_a);
  module.def(
      "label_widths",
      [](const Flat<float>& label) {
        const LabelWidths widths = label_widths({label.data(), static_cast<size_t>(label.size())});
        return std::pair{widths.header, widths.object};
      },
      "label"_a);
}

}  // namespace

void bind_mxnet(py::module_& module) {
  bind_arrays(module);
  bind_steps(module);
  bind_detection(module);
  module.def(
      "relabel",
      [](const std::shared_ptr<Source>& images, const std::string& path, const Flat<int64_t>& ids,
         const Flat<float>& labels, const std::vector<int64_t>& starts) {
        return relabelled_source(images, {path,
                                          starts.empty() ? static_cast<size_t>(labels.shape(1)) : 1,
                                          {ids.data(), ids.data() + ids.size()},
                                          {labels.data(), labels.data() + labels.size()},
                                          starts});
      },
      "images"_a, "path"_a, "ids"_a, "labels"_a, "starts"_a = std::vector<int64_t>());
}

}  // namespace safeio::bindings
