#include "bindings/bindings.h"
#include "sources/recordio/framing.h"
#include "sources/recordio/index_file.h"
#include "sources/recordio/record_source.h"
#include "sources/recordio/scan.h"
#include "sources/sample_reader.h"

namespace safeio::bindings {
namespace {

using recordio::RecordSource;

/// The labels of the positions from `start` to `stop`, back to back; how many each has; their ids;
/// and the errors of those that could not be read, which have none.
py::tuple scan_labels(const RecordSource& source, int64_t start, int64_t stop) {
  const DType dtype = source.fields()[1].dtype;
  std::vector<uint8_t> values;
  std::vector<int64_t> counts, ids;
  std::vector<Error> errors;
  without_gil([&] {
    SampleReader reader(source, source.label_reader());
    for (int64_t position = start; position < stop; ++position) {
      counts.push_back(0);
      ids.push_back(-1);
      try {
        const Sample& sample = reader.read(position);
        const Bytes labels = sample.values[1].bytes;
        values.insert(values.end(), labels.begin(), labels.end());
        counts.back() = static_cast<int64_t>(labels.size() / dtype.size);
        ids.back() = sample.id;
      } catch (const Error& error) {
        if (!error.skippable()) throw;
        errors.push_back(error);
      }
    }
  });
  py::list exceptions;
  for (const Error& error : errors) exceptions.append(to_exception(error));
  const std::vector<size_t> shape{values.size() / dtype.size};
  return py::make_tuple(py::array(to_numpy(dtype), shape, values.data()),
                        py::array_t<int64_t>(std::ssize(counts), counts.data()),
                        py::array_t<int64_t>(std::ssize(ids), ids.data()), exceptions);
}

py::tuple read_at(const File& file, uint64_t offset, const Limits& limits) {
  Scratch scratch;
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

py::list parse_index(const std::string& path, const Limits& limits) {
  py::list lines;
  recordio::parse_index(path, limits, [&](std::string_view key, uint64_t offset, int64_t lineno) {
    lines.append(py::make_tuple(to_text(key), offset, lineno));
  });
  return lines;
}

}  // namespace

void bind_recordio(py::module_& module) {
  using Paths = std::vector<std::pair<std::string, std::optional<std::string>>>;
  py::class_<RecordSource, Source, std::shared_ptr<RecordSource>>(module, "RecordSource")
      .def(py::init([](const Paths& paths, const LabelOptions& labels, const Limits& limits) {
             std::vector<recordio::RecordFile> files;
             for (const auto& [path, index] : paths) files.push_back({path, index});
             return without_gil(
                 [&] { return std::make_shared<RecordSource>(files, labels, limits); });
           }),
           "paths"_a, "labels"_a, "limits"_a)
      .def("scan_labels", scan_labels, "start"_a, "stop"_a)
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
      .def("read_at", read_at, "offset"_a, "limits"_a)
      .def("scan", scan_spans);

  module.def(
      "frame",
      [](const py::buffer& payload) {
        return py::bytes(recordio::frame(BorrowedBytes(payload).bytes()));
      },
      "payload"_a);
  module.def("parse_index", parse_index, "path"_a, "limits"_a);
}

}  // namespace safeio::bindings
