#include "bindings/bindings.h"

#include "image/decoder.h"
#include "sources/annotated/annotated_source.h"
#include "sources/annotated/coco.h"
#include "sources/annotated/yolo.h"

namespace safeio::bindings {
namespace {

using namespace annotated;

const Annotations::Image& image_at(const Annotations& data, int64_t position) {
  require_index(data, position);
  return data.images[position];
}

Annotations& started(Annotations& data) {
  if (data.images.empty()) throw py::index_error();
  return data;
}

py::tuple coco(const std::string& path, bool masks, bool keypoints) {
  const Coco found = without_gil([&] { return read_coco(path, {masks, keypoints}); });
  py::list categories;
  for (const auto& [id, name] : found.categories)
    categories.append(py::make_tuple(id, to_text(name)));
  return py::make_tuple(found.annotations, categories);
}

/// Each of `files` is an image's name and the path of its labels. Returns how many of those exist.
size_t add_yolo(Annotations& data, const std::vector<std::pair<std::string, std::string>>& files,
                const YoloOptions& options, const Limits& limits) {
  const ReleaseGil released;
  size_t found = 0;
  for (const auto& [name, labels] : files) {
    data.add_image(name, name, labels);
    found += read_yolo_labels(labels, options, limits, data) ? 1 : 0;
  }
  return found;
}

std::vector<int64_t> category_counts(const Annotations& data) {
  std::vector<int64_t> counts;
  for (const Annotations::Object& object : data.objects) {
    counts.resize(std::max<size_t>(counts.size(), object.category + 1));
    ++counts[object.category];
  }
  return counts;
}

py::array decode_mask(const py::buffer& file, bool exif, const Limits& limits) {
  const BorrowedBytes borrowed(file);
  Decoder decoder(limits);
  const View mask = without_gil([&] {
    decoder.open(borrowed.bytes(), exif);
    return decoder.decode_labels();
  });
  return py::array(to_numpy(mask.dtype), std::vector<ptrdiff_t>{mask.height, mask.width},
                   std::vector<ptrdiff_t>{mask.stride, static_cast<ptrdiff_t>(mask.dtype.size)},
                   mask.data);
}

void bind_annotations(py::module_& module) {
  py::enum_<Annotations::Dialect>(module, "Dialect")
      .value("YOLO", Annotations::Dialect::Yolo)
      .value("VOC", Annotations::Dialect::Voc);
  py::class_<YoloOptions>(module, "YoloOptions")
      .def(py::init<bool, size_t, size_t>(), "masks"_a, "keypoints"_a, "keypoint_numbers"_a);

  py::class_<Annotations, std::shared_ptr<Annotations>>(module, "Annotations")
      .def(py::init<Annotations::Dialect>(), "dialect"_a)
      .def("__len__", &Annotations::size)
      .def_readonly("numeric_keys", &Annotations::numeric_keys)
      .def_readonly("keypoint_count", &Annotations::keypoint_count)
      .def_property_readonly("in_fractions", &Annotations::in_fractions)
      .def_property_readonly("has_shapes",
                             [](const Annotations& data) { return !data.shapes.empty(); })
      .def("checksum", &Annotations::checksum)
      .def("category_counts", category_counts)
      .def(
          "name",
          [](const Annotations& data, int64_t position) {
            return to_text(data.text_of(image_at(data, position).name));
          },
          "position"_a)
      .def(
          "key",
          [](const Annotations& data, int64_t position) {
            return to_text(data.text_of(image_at(data, position).key));
          },
          "position"_a)
      .def(
          "stated_size",
          [](const Annotations& data, int64_t position) {
            return std::pair{image_at(data, position).height, image_at(data, position).width};
          },
          "position"_a)
      .def("add_yolo", add_yolo, "files"_a, "options"_a, "limits"_a)
      .def(
          "add_image",
          [](Annotations& data, const std::string& name, const std::string& key,
             const std::string& file, const std::string& mask, int width, int height) {
            Annotations::Image& image = data.add_image(name, key, file);
            image.mask = data.keep(mask);
            image.width = width;
            image.height = height;
          },
          "name"_a, "key"_a, "file"_a, "mask"_a, "width"_a, "height"_a)
      .def(
          "add_object",
          [](Annotations& data, int64_t number, int32_t category, std::array<float, 4> box,
             bool flag) {
            started(data).add_object(
                {.box = box, .number = number, .category = category, .flag = flag});
          },
          "number"_a, "category"_a, "box"_a, "flag"_a)
      .def(
          "add_damage",
          [](Annotations& data, const std::string& cause, const std::string& hint,
             std::optional<int64_t> lineno, bool missing) {
            started(data).add_damage(
                {cause, hint, lineno, missing ? ErrorKind::MissingFile : ErrorKind::Format});
          },
          "cause"_a, "hint"_a, "lineno"_a, "missing"_a);
  module.def("read_coco", coco, "path"_a, "masks"_a, "keypoints"_a);
}

}  // namespace

void bind_annotated(py::module_& module) {
  bind_annotations(module);
  module.attr("UNKNOWN") = Selection::kUnknown;
  module.attr("DROPPED") = Selection::kDropped;
  py::enum_<Selection::Masks>(module, "Masks")
      .value("NONE", Selection::Masks::None)
      .value("CLASSES", Selection::Masks::Classes)
      .value("INSTANCES", Selection::Masks::Instances);
  py::class_<Selection>(module, "Selection")
      .def(py::init<std::vector<std::string>, std::vector<int64_t>, Selection::Masks, bool,
                    uint16_t, std::vector<uint16_t>, bool, std::string, bool>(),
           "names"_a, "labels"_a, "masks"_a, "masks_optional"_a, "background"_a, "mask_table"_a,
           "keypoints"_a, "flag"_a, "drop_flagged"_a);
  py::class_<AnnotatedSource, Source, std::shared_ptr<AnnotatedSource>>(module, "AnnotatedSource")
      .def(py::init<std::shared_ptr<Annotations>, std::string, bool, Selection, const Limits&,
                    std::string>(),
           "annotations"_a, "root"_a, "base_names"_a, "selection"_a, "limits"_a, "access"_a)
      .def("audit", [](const AnnotatedSource& source) {
        py::list errors;
        for (const Error& error : without_gil([&] { return source.audit(); }))
          errors.append(to_exception(error));
        return errors;
      });
  module.def("decode_mask", decode_mask, "file"_a, "exif"_a, "limits"_a);
}

}  // namespace safeio::bindings
