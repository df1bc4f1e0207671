#include "bindings/bindings.h"

#include "bindings/scan_labels.h"
#include "sources/lmdb/datum_source.h"

namespace safeio::bindings {
namespace {

using lmdb::DatumSource;

std::shared_ptr<DatumSource> open(const std::string& path, bool bgr, const Limits& limits) {
  return without_gil([&] { return std::make_shared<DatumSource>(path, bgr, limits); });
}

py::list keys(const DatumSource& source, const std::vector<int64_t>& positions) {
  py::list names;
  for (const int64_t position : positions) {
    require_index(source, position);
    names.append(to_text(source.index().key(position)));
  }
  return names;
}

py::tuple parse_blob(const py::object& content) {
  const lmdb::Blob blob = lmdb::parse_blob(BorrowedBytes(content).bytes());
  return py::make_tuple(blob.shape,
                        py::array_t<float>(std::ssize(blob.values), blob.values.data()));
}

}  // namespace

void bind_lmdb(py::module_& module) {
  py::class_<DatumSource, Source, std::shared_ptr<DatumSource>>(module, "DatumSource")
      .def(py::init(&open), "path"_a, "bgr"_a, "limits"_a)
      .def_property_readonly("holding",
                             [](const DatumSource& source) {
                               constexpr std::array kNames{"encoded", "pixels", "floats"};
                               return kNames.at(static_cast<size_t>(source.usual_holding()));
                             })
      .def("keys", keys, "positions"_a)
      .def("scan_labels", scan_labels<DatumSource>, "start"_a, "stop"_a);
  module.def(
      "has_signature",
      [](const py::object& start) { return lmdb::has_signature(BorrowedBytes(start).bytes()); },
      "start"_a);
  module.def("parse_blob", parse_blob, "content"_a);
}

}  // namespace safeio::bindings
