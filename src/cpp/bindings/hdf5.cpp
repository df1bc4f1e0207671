#include "bindings/bindings.h"
#include "sources/hdf5/contents.h"
#include "sources/hdf5/hdf5_source.h"

namespace safeio::bindings {
namespace {

using hdf5::HDF5Source;

const char* layout_name(const hdf5::Header& header) {
  if (header.layout == H5D_CONTIGUOUS) return header.external ? "external" : "contiguous";
  if (header.layout == H5D_CHUNKED) return "chunked";
  if (header.layout == H5D_COMPACT) return "compact";
  return header.layout == H5D_VIRTUAL ? "virtual" : "unreadable";
}

py::list read_headers(const std::string& path, const std::optional<std::vector<std::string>>& names,
                      const Limits& limits) {
  const auto to_tuple = [](const hdf5::Dims& sides) { return py::tuple(py::cast(sides)); };
  py::list headers;
  for (const auto& header : without_gil([&] { return hdf5::read_headers(path, names, limits); })) {
    const hdf5::Element& element = header.element;
    py::list filters;
    for (const hdf5::Filter& filter : header.filters) filters.append(to_text(filter.name));
    headers.append(py::dict(
        "name"_a = to_text(header.name), "shape"_a = to_tuple(header.shape),
        "dtype"_a = element.refusal.empty() ? py::object(to_numpy(element.dtype)) : py::none(),
        "cell"_a = to_tuple(element.cell), "varying"_a = element.varying,
        "holds"_a = to_text(element.refusal), "layout"_a = layout_name(header),
        "chunks"_a = header.chunk.empty() ? py::none() : py::object(to_tuple(header.chunk)),
        "filters"_a = py::tuple(filters), "matlab_class"_a = to_text(header.matlab_class)));
  }
  return headers;
}

py::array read_array(const std::string& path, const std::string& name, const Limits& limits) {
  const hdf5::Array array = without_gil([&] { return hdf5::read_array(path, name, limits); });
  return {to_numpy(array.dtype), array.shape, array.bytes.data()};
}

}  // namespace

void bind_hdf5(py::module_& module) {
  py::class_<hdf5::FieldSpec>(module, "FieldSpec")
      .def(py::init([](std::string name, std::string dataset, std::vector<std::string> paths,
                       std::vector<size_t> axes, const std::string& dtype) {
             return hdf5::FieldSpec{std::move(name), std::move(dataset), std::move(paths),
                                    std::move(axes), dtype_named(dtype)};
           }),
           "name"_a, "dataset"_a, "paths"_a, "axes"_a, "dtype"_a);

  py::class_<HDF5Source, Source, std::shared_ptr<HDF5Source>>(module, "HDF5Source")
      .def(py::init([](const std::vector<hdf5::FieldSpec>& fields, uint64_t chunk_memory,
                       const Limits& limits) {
             return without_gil(
                 [&] { return std::make_shared<HDF5Source>(fields, chunk_memory, limits); });
           }),
           "fields"_a, "chunk_memory"_a, "limits"_a)
      .def_property_readonly("drops_blocks", &HDF5Source::drops_blocks)
      .def("shuffle_plan",
           [](const HDF5Source& source) {
             const auto [starts, rows] = without_gil([&] { return source.shuffle_plan(); });
             return py::make_tuple(py::array_t<int64_t>(std::ssize(starts), starts.data()), rows);
           })
      .def("blocks_read", &HDF5Source::blocks_read);

  module.def(
      "is_hdf5",
      [](const std::string& path) {
        return without_gil([&] { return hdf5::has_signature(File(path)); });
      },
      "path"_a);
  module.def("read_headers", read_headers, "path"_a, "names"_a, "limits"_a);
  module.def("read_array", read_array, "path"_a, "name"_a, "limits"_a);
  module.def(
      "read_text",
      [](const std::string& path, const std::string& name, const Limits& limits) {
        return to_text(without_gil([&] { return hdf5::read_text(path, name, limits); }));
      },
      "path"_a, "name"_a, "limits"_a);
  module.def("library_version", [] { return without_gil(hdf5::library_version); });
  module.def(
      "add_plugin_folder",
      [](const std::string& folder) { without_gil([&] { hdf5::add_plugin_folder(folder); }); },
      "folder"_a);
}

}  // namespace safeio::bindings
