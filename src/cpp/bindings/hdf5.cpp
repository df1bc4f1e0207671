#include "bindings/bindings.h"
#include "sources/hdf5/contents.h"
#include "sources/hdf5/filters/library.h"
#include "sources/hdf5/format/superblock.h"
#include "sources/hdf5/group_source.h"
#include "sources/hdf5/hdf5_source.h"
#include "sources/hdf5/numbers.h"

namespace safeio::bindings {
namespace {

using hdf5::GroupSource;
using hdf5::HDF5Source;

/// What Python is told of a dataset. It is gathered without the GIL.
struct Header {
  std::string name, refusal;
  const char* layout = "unreadable";
  hdf5::Dims shape, cell, chunk;
  DType dtype;
  bool varying = false, text = false, member = false, opaque = false;
  std::vector<std::string> filters;
  std::string matlab_class, scale, bounds;
  std::optional<int64_t> dimension, first_dimension;
};

std::optional<int64_t> first_integer(const hdf5::Dataset& dataset, std::string_view name) {
  const auto found = dataset.attributes.find(name);
  if (found == dataset.attributes.end()) return std::nullopt;
  const auto& [type, space, bytes] = found->second;
  if (type.kind != hdf5::Datatype::Integer || type.size > 4 || bytes.empty()) return std::nullopt;
  return static_cast<int64_t>(hdf5::value_of(type, bytes.data()));
}

void fill_in(Header& header, const hdf5::Item& item) {
  const auto& [dataset, element, member] = item;
  header.layout =
      std::array{"compact", "contiguous", "chunked", "virtual", "external", "sparse"}.at(
          dataset.layout.kind);
  header.shape = dataset.shape();
  header.cell = element.cell;
  header.chunk = dataset.layout.chunk;
  header.dtype = element.dtype;
  header.varying = element.varying;
  header.text = element.text;
  header.member = member;
  header.opaque = element.leaf.kind == hdf5::Datatype::Opaque;
  for (const hdf5::Filter& filter : dataset.filters) header.filters.push_back(filter.name);
  header.matlab_class = dataset.text_attribute("MATLAB_class");
  if (dataset.text_attribute("CLASS") == "DIMENSION_SCALE")
    header.scale = dataset.text_attribute("NAME");
  header.bounds = dataset.text_attribute("bounds");
  header.dimension = first_integer(dataset, "_Netcdf4Dimid");
  header.first_dimension = first_integer(dataset, "_Netcdf4Coordinates");
}

py::list read_headers(const std::string& path, const std::optional<std::vector<std::string>>& names,
                      bool unpack, const Limits& limits) {
  std::vector<Header> found;
  without_gil([&] {
    hdf5::describe(path, names, unpack, limits,
                   [&](auto& name, const hdf5::Item* item, auto& refusal) {
                     found.push_back({name, refusal});
                     if (item != nullptr) fill_in(found.back(), *item);
                   });
  });
  const auto to_tuple = [](const hdf5::Dims& sides) { return py::tuple(py::cast(sides)); };
  py::list headers;
  for (const Header& header : found) {
    py::list filters;
    for (const std::string& filter : header.filters) filters.append(to_text(filter));
    const py::object dtype = header.text ? py::dtype("U") : to_numpy(header.dtype);
    headers.append(py::dict(
        "name"_a = to_text(header.name), "shape"_a = to_tuple(header.shape),
        "dtype"_a = header.refusal.empty() ? dtype : py::none(), "cell"_a = to_tuple(header.cell),
        "varying"_a = header.varying, "holds"_a = to_text(header.refusal),
        "layout"_a = header.layout,
        "chunks"_a = header.chunk.empty() ? py::none() : py::object(to_tuple(header.chunk)),
        "filters"_a = py::tuple(filters), "member"_a = header.member, "opaque"_a = header.opaque,
        "matlab_class"_a = to_text(header.matlab_class), "scale"_a = to_text(header.scale),
        "bounds"_a = to_text(header.bounds), "dimension"_a = header.dimension,
        "first_dimension"_a = header.first_dimension));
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
                       std::vector<size_t> axes, const std::string& dtype, bool unpack) {
             return hdf5::FieldSpec{std::move(name), std::move(dataset), std::move(paths),
                                    std::move(axes), dtype_named(dtype), unpack};
           }),
           "name"_a, "dataset"_a, "paths"_a, "axes"_a, "dtype"_a, "unpack"_a);

  using hdf5::SourceBase;
  py::class_<SourceBase, Source, std::shared_ptr<SourceBase>>(module, "SourceBase")
      .def_property_readonly("texts", &SourceBase::texts);

  py::class_<GroupSource, SourceBase, std::shared_ptr<GroupSource>>(module, "GroupSource")
      .def(py::init([](const std::vector<std::string>& paths,
                       const std::vector<std::pair<std::string, std::string>>& fields, bool unpack,
                       const Limits& limits) {
             return without_gil(
                 [&] { return std::make_shared<GroupSource>(paths, fields, unpack, limits); });
           }),
           "paths"_a, "fields"_a, "unpack"_a, "limits"_a)
      .def(
          "key",
          [](const GroupSource& source, int64_t position) { return to_text(source.key(position)); },
          "position"_a);

  py::class_<HDF5Source, SourceBase, std::shared_ptr<HDF5Source>>(module, "HDF5Source")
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
             return py::make_tuple(to_array(starts), rows);
           })
      .def("blocks_read", &HDF5Source::blocks_read);

  module.def(
      "is_hdf5",
      [](const std::string& path) {
        return without_gil([&] { return hdf5::has_signature(File(path)); });
      },
      "path"_a);
  module.def("read_headers", read_headers, "path"_a, "names"_a, "unpack"_a, "limits"_a);
  module.def("read_array", read_array, "path"_a, "name"_a, "limits"_a);
  module.def(
      "read_text",
      [](const std::string& path, const std::string& name, const Limits& limits) {
        return to_text(without_gil([&] { return hdf5::read_text(path, name, limits); }));
      },
      "path"_a, "name"_a, "limits"_a);
  module.def(
      "add_plugin_folder",
      [](const std::string& folder) { without_gil([&] { hdf5::add_plugin_folder(folder); }); },
      "folder"_a);
}

}  // namespace safeio::bindings
