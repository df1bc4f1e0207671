#include "bindings/bindings.h"
#include "io/line_reader.h"
#include "io/sheet.h"
#include "io/sniff.h"
#include "io/text.h"
#include "sources/labels.h"
#include "sources/sample_reader.h"

namespace safeio::bindings {
namespace {

py::tuple read_sample(const Source& source, int64_t position) {
  std::optional<SampleReader> reader;
  const Sample* sample = without_gil([&] { return &reader.emplace(source).read(position); });
  py::list arrays;
  for (size_t i = 0; i < source.fields().size(); ++i) {
    const Field& field = source.fields()[i];
    const Bytes bytes = sample->values[i].bytes;
    std::vector<int64_t> shape = field.shape;
    if (field.varies())
      shape[0] = static_cast<int64_t>(bytes.size() / std::max<size_t>(field.unit_bytes(), 1));
    arrays.append(py::array(to_numpy(field.dtype), shape, bytes.data()));
  }
  return py::make_tuple(arrays, sample->id, with_doubt(sample->notices));
}

py::list read_lines(const std::string& path, const Limits& limits) {
  LineReader reader(path, limits);
  py::list lines;
  while (const auto line = reader.next())
    lines.append(py::make_tuple(reader.lineno(), to_text(*line)));
  return lines;
}

}  // namespace

void bind_source(py::module_& module) {
  py::class_<Limits>(module, "Limits")
      .def(py::init<>())
      .def_readwrite("pixels", &Limits::pixels)
      .def_readwrite("record_bytes", &Limits::record_bytes)
      .def_readwrite("scans", &Limits::scans)
      .def_readwrite("line_bytes", &Limits::line_bytes)
      .def_readwrite("chunk_bytes", &Limits::chunk_bytes)
      .def_readwrite("nesting", &Limits::nesting);

  py::class_<Field>(module, "Field")
      .def_property_readonly("name", [](const Field& field) { return to_text(field.name); })
      .def_property_readonly("dtype", [](const Field& field) { return to_numpy(field.dtype); })
      .def_readonly("shape", &Field::shape)
      .def_readonly("encoded_image", &Field::encoded_image);

  py::class_<LabelOptions>(module, "LabelOptions")
      .def(py::init([](const std::optional<std::string>& dtype, std::optional<int64_t> width) {
             return LabelOptions{dtype ? std::optional(dtype_named(*dtype)) : std::nullopt, width};
           }),
           "dtype"_a, "width"_a);

  py::class_<Source, std::shared_ptr<Source>>(module, "Source")
      .def("__len__", &Source::size)
      .def_property_readonly("fields", [](const Source& source) { return source.fields(); })
      .def_property_readonly("notices",
                             [](const Source& source) { return to_list(source.notices()); })
      .def("read", read_sample, "position"_a)
      .def(
          "locate",
          [](const Source& source, int64_t position) {
            require_index(source, position);
            return to_dict(without_gil([&] { return source.locate(position); }));
          },
          "position"_a);

  module.def("is_remark", is_remark, "text"_a);
  module.def("read_lines", read_lines, "path"_a, "limits"_a);
  py::enum_<Content>(module, "Content")
      .value("UNKNOWN", Content::Unknown)
      .value("IMAGE", Content::Image)
      .value("RECORDIO", Content::RecordIO)
      .value("HDF5", Content::HDF5)
      .value("NUMPY", Content::NumPy)
      .value("COMPRESSED", Content::Compressed)
      .value("OTHER", Content::Other);
  module.def(
      "identify", [](const py::buffer& start) { return identify(BorrowedBytes(start).bytes()); },
      "start"_a);
  module.def(
      "is_text", [](const py::buffer& start) { return is_text(BorrowedBytes(start).bytes()); },
      "start"_a);
  module.def(
      "decode_start",
      [](const py::buffer& start) {
        return py::bytes(decode_start(as_text(BorrowedBytes(start).bytes())));
      },
      "start"_a);
  module.def(
      "describe",
      [](const py::buffer& start) { return to_text(describe(BorrowedBytes(start).bytes())); },
      "start"_a);
}

}  // namespace safeio::bindings
