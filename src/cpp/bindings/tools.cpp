#include "bindings/bindings.h"
#include "tools/converter.h"
#include "tools/inspector.h"
#include "tools/lettering.h"
#include "tools/versions.h"

namespace safeio::bindings {
namespace {

py::dict inspect(Inspector& inspector, const Flat<int64_t>& positions) {
  const std::span<const int64_t> wanted(positions.data(), static_cast<size_t>(positions.size()));
  const Inspection found = without_gil([&] { return inspector.inspect(wanted); });
  py::list columns, images, errors;
  for (const Inspection::Column& column : found.columns) {
    columns.append(py::make_tuple(py::bytes(as_text(column.bytes)), to_array(column.sizes)));
  }
  for (const ImageHeader& header : found.headers) {
    images.append(py::make_tuple(header.format, header.size.width, header.size.height,
                                 header.channels, header.bits, header.orientation));
  }
  for (const Error& error : found.errors) errors.append(to_exception(error));
  return py::dict("positions"_a = to_array(found.positions), "ids"_a = to_array(found.ids),
                  "columns"_a = columns, "images"_a = images, "errors"_a = errors,
                  "notices"_a = to_list(found.notices));
}

py::tuple convert(Converter& converter, const py::buffer& file) {
  const BorrowedBytes borrowed(file);
  std::vector<Notice> notices;
  const auto converted = without_gil([&] { return converter.convert(borrowed.bytes(), notices); });
  return py::make_tuple(py::bytes(as_text(converted)), to_list(notices));
}

py::array lettering(const std::string& text, uint16_t width, uint16_t height) {
  std::vector<uint8_t> pixels(size_t{width} * height);
  const View strip{pixels.data(), width, height, 1, width};
  draw_line(strip, text);
  return to_array(strip);
}

}  // namespace

void bind_tools(py::module_& module) {
  py::class_<Inspector>(module, "Inspector")
      .def(py::init([](const Source& source, bool decode) {
             return without_gil([&] { return std::make_unique<Inspector>(source, decode); });
           }),
           "source"_a, "decode"_a, py::keep_alive<1, 2>())
      .def("inspect", inspect, "positions"_a);

  py::class_<Converter>(module, "Converter")
      .def(py::init([](const Limits& limits, int resize, bool center_crop, bool antialias,
                       int channels, bool exif, bool png, int quality) {
             return std::make_unique<Converter>(
                 Conversion{resize, center_crop, antialias, channels, exif, png, quality}, limits);
           }),
           "limits"_a, py::kw_only(), "resize"_a, "center_crop"_a, "antialias"_a, "channels"_a,
           "exif"_a, "png"_a, "quality"_a)
      .def("convert", convert, "file"_a);

  module.def("lettering", lettering, "text"_a, "width"_a, "height"_a);
  module.def("library_versions", library_versions);
}

}  // namespace safeio::bindings
