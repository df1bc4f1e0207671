// A table whose groups of rows Python decodes. The contract is in _core/memory.pyi.

#include "bindings/memory.h"
#include "bindings/python_calls.h"
#include "sources/table/grouped_source.h"
#include "storage/file_set.h"

namespace safeio::bindings {
namespace {

Error to_error(const py::error_already_set& raised) {
  const py::module_ errors = py::module_::import("safeio.errors");
  const py::object& value = raised.value();
  const auto text = [&](const char* name) -> std::string {
    const py::object found = py::getattr(value, name, py::none());
    return found.is_none() ? "" : py::bytes(py::module_::import("os").attr("fsencode")(found));
  };
  for (const auto& [name, kind] :
       {std::pair("FormatError", ErrorKind::Format), std::pair("SchemaError", ErrorKind::Schema),
        std::pair("StorageError", ErrorKind::Storage),
        std::pair("ConfigError", ErrorKind::Config)}) {
    if (!raised.matches(errors.attr(name))) continue;
    Error error(kind, text("cause"), text("hint"));
    if (std::string path = text("path"); !path.empty()) error.where.path = std::move(path);
    if (const py::object number = py::getattr(value, "errno", py::none()); !number.is_none())
      error.error_number = number.cast<int>();
    return error;
  }
  return {ErrorKind::Internal, cat("reading a row group raised ", describe_exception(raised))};
}

std::shared_ptr<RowGroups> make_groups(py::object load, std::vector<int64_t> starts,
                                       std::vector<uint64_t> bytes, const Origins& origins,
                                       uint64_t budget) {
  RowGroups::Layout layout{std::move(starts), std::move(bytes), {}, budget};
  for (const auto& [first_row, path] : origins) layout.origins.push_back({first_row, path});
  return std::make_shared<RowGroups>(std::move(layout), [function =
                                                             keep(std::move(load))](size_t group) {
    std::shared_ptr<const Table> table;
    with_python(
        [&] { table = call(function.get(), py::make_tuple(group)).cast<std::shared_ptr<Table>>(); },
        to_error);
    return table;
  });
}

void read_into(const FileSet& files, size_t number, uint64_t offset, const py::buffer& into) {
  const py::buffer_info memory = into.request(true);
  if (number >= files.size() || memory.ndim != 1 || memory.strides[0] != 1)
    throw Error(ErrorKind::Internal, "no such file, or no plain bytes to read into");
  without_gil([&] {
    const std::shared_ptr<const File> file = files.open(number);
    file->read(offset, memory.ptr, memory.size);
    file->check_unchanged();
  });
}

}  // namespace

void bind_row_groups(py::module_& module) {
  py::class_<FileSet>(module, "Files", py::module_local())
      .def(py::init<>())
      .def(
          "add",
          [](FileSet& files, const std::string& path) {
            return without_gil([&] {
              const size_t number = files.add(path);
              return std::pair(number, files.open(number)->size());
            });
          },
          "path"_a)
      .def("read_into", read_into, "number"_a, "offset"_a, "into"_a);

  py::class_<RowGroups, std::shared_ptr<RowGroups>>(module, "RowGroups")
      .def(py::init(&make_groups), "load"_a, "starts"_a, "sizes"_a, "origins"_a, "budget"_a)
      .def(
          "source",
          [](std::shared_ptr<RowGroups> groups, const py::list& forms,
             const std::vector<size_t>& of_files, size_t threads, size_t reach,
             const Limits& limits) {
            std::vector<Field> fields;
            for (const py::handle form : forms) fields.push_back(to_field(form));
            return grouped_source(std::move(groups), std::move(fields), of_files, {threads, reach},
                                  limits);
          },
          "forms"_a, "of_files"_a, "threads"_a, "reach"_a, "limits"_a);
}

}  // namespace safeio::bindings
