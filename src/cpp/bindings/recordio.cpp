#include "bindings/bindings.h"
#include "bindings/scan_labels.h"
#include "sources/recordio/checksum.h"
#include "sources/recordio/framing.h"
#include "sources/recordio/index_file.h"
#include "sources/recordio/record_source.h"
#include "sources/recordio/scan.h"
#include "storage/remote.h"

namespace safeio::bindings {
namespace {

using recordio::RecordSource;

py::tuple read_at(const File& file, uint64_t offset, const Limits& limits, bool in_order) {
  Scratch scratch;
  std::optional<Scanning> scanning;
  if (in_order) scanning.emplace(file);
  const recordio::Record record = without_gil([&] {
    try {
      return recordio::read_record(file, offset, 0, limits, scratch);
    } catch (Error& error) {
      error.at({.path = file.path(), .offset = offset});
      throw;
    }
  });
  return py::make_tuple(py::bytes(as_text(record.payload)), record.end);
}

py::array scan_spans(const File& file) {
  std::vector<uint64_t> rows;
  without_gil([&] {
    recordio::scan(file, [&](const recordio::Span& span) {
      rows.insert(rows.end(), {span.offset, span.size, uint64_t{span.intact}});
    });
  });
  return py::array_t<uint64_t>({rows.size() / 3, size_t{3}}, rows.data());
}

/// An index in a form that suits millions of lines: offsets, line numbers, and keys, each of which
/// ends with a line break.
py::tuple parse_index(const std::string& path, const Limits& limits) {
  std::vector<int64_t> offsets, linenos;
  std::string keys;
  without_gil([&] {
    recordio::parse_index(path, limits, [&](std::string_view key, uint64_t offset, int64_t lineno) {
      offsets.push_back(static_cast<int64_t>(offset));
      linenos.push_back(lineno);
      keys.append(key).push_back('\n');
    });
  });
  return py::make_tuple(to_array(offsets), to_array(linenos), py::bytes(keys));
}

}  // namespace

void bind_recordio(py::module_& module) {
  using Paths = std::vector<std::pair<std::string, std::optional<std::string>>>;
  py::class_<RecordSource, Source, std::shared_ptr<RecordSource>>(module, "RecordSource")
      .def(py::init([](const Paths& paths, const LabelOptions& labels, const Limits& limits,
                       bool checksums) {
             std::vector<recordio::RecordFile> files;
             for (const auto& [path, index] : paths) files.push_back({path, index});
             return without_gil(
                 [&] { return std::make_shared<RecordSource>(files, labels, limits, checksums); });
           }),
           "paths"_a, "labels"_a, "limits"_a, "checksums"_a = true)
      .def("scan_labels", scan_labels<RecordSource>, "start"_a, "stop"_a)
      .def("metadata", [](const RecordSource& source) {
        py::list places;
        for (const Location& where : source.metadata()) {
          places.append(py::make_tuple(to_text(*where.path), *where.offset));
        }
        return places;
      });

  py::class_<File>(module, "File")
      .def(py::init<std::string>(), "path"_a)
      .def_property_readonly("size", &File::size)
      .def("read_at", read_at, "offset"_a, "limits"_a, "in_order"_a = false)
      .def("scan", scan_spans);

  module.def(
      "frame",
      [](const py::buffer& payload) {
        return py::bytes(recordio::frame(BorrowedBytes(payload).bytes()));
      },
      "payload"_a);
  module.def(
      "checksum",
      [](const py::buffer& payload) {
        return recordio::checksum_of(recordio::ImageRecord(BorrowedBytes(payload).bytes()));
      },
      "payload"_a);
  module.def("parse_index", parse_index, "path"_a, "limits"_a);
}

}  // namespace safeio::bindings
