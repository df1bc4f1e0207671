#include "bindings/memory.h"

#include "bindings/python_calls.h"
#include "sources/table/table_source.h"
#include "sources/views/view_source.h"

namespace safeio::bindings {
namespace {

template <class T>
std::vector<T> to_vector(py::handle array) {
  if (array.is_none()) return {};
  const auto values = array.cast<Flat<T>>();
  std::vector<T> copy(values.data(), values.data() + values.size());
  return copy;
}

/// The bytes of `object`, which stay in place for as long as `held` lives.
Bytes hold(py::handle object, py::list& held) {
  // A view keeps a buffer from being resized. Bytes need none, and there may be millions of them.
  const auto owned = py::reinterpret_borrow<py::object>(object);
  held.append(py::isinstance<py::bytes>(object) ? owned : py::object(py::memoryview(owned)));
  return BorrowedBytes(object).bytes();
}

std::vector<Bytes> to_cells(py::handle cells, py::list& held) {
  std::vector<Bytes> buffers;
  for (const py::handle buffer : cells.attr("buffers")) buffers.push_back(hold(buffer, held));
  const auto numbers = [&](const char* name) { return cells.attr(name).cast<Flat<int64_t>>(); };
  const std::array arrays{numbers("which"), numbers("starts"), numbers("sizes")};
  const auto which = arrays[0].unchecked<1>(), starts = arrays[1].unchecked<1>(),
             sizes = arrays[2].unchecked<1>();
  std::vector<Bytes> found(std::min({which.size(), starts.size(), sizes.size()}));
  for (py::ssize_t row = 0; row < std::ssize(found); ++row) {
    const auto start = static_cast<size_t>(starts(row)), size = static_cast<size_t>(sizes(row));
    if (size == 0) continue;
    const Bytes buffer =
        static_cast<size_t>(which(row)) < buffers.size() ? buffers[which(row)] : Bytes();
    if (start > buffer.size() || size > buffer.size() - start) {
      throw Error(ErrorKind::Format, "a cell lies outside its column's memory",
                  "make the table again")
          .at({.record = row});
    }
    found[row] = buffer.subspan(start, size);
  }
  return found;
}

TableColumn to_column(py::handle form, py::handle given, py::list& held) {
  TableColumn column{to_field(form), py::bytes(given.attr("encoded_name"))};
  if (const py::object values = given.attr("values"); py::isinstance<py::array>(values)) {
    column.rows = hold(values, held);
  } else {
    column.cells = to_cells(values, held);
  }
  column.names_file = to_vector<bool>(given.attr("names_file"));
  column.faults = to_vector<int32_t>(given.attr("faults"));
  for (const py::handle complaint : given.attr("complaints")) {
    const auto [cause, hint] = complaint.cast<std::pair<std::string, std::string>>();
    column.complaints.push_back({cause, hint});
  }
  return column;
}

std::shared_ptr<Table> make_table(int64_t rows, const py::list& forms, const py::list& columns,
                                  std::string root, std::string access, const Origins& origins,
                                  const py::object& linenos, int64_t first_row) {
  auto table = std::make_shared<Table>(Table{
      .rows = rows, .first_row = first_row, .root = std::move(root), .access = std::move(access)});
  py::list held;
  for (size_t i = 0; i < columns.size(); ++i)
    table->columns.push_back(to_column(forms[i], columns[i], held));
  for (const auto& [first_row, path] : origins) table->origins.push_back({first_row, path});
  table->linenos = to_vector<int64_t>(linenos);
  table->memory = keep(held);
  require_whole(*table);
  return table;
}

}  // namespace

Field to_field(py::handle form) {
  auto [name, dtype, shape, encoded] =
      form.cast<std::tuple<std::string, std::string, std::vector<int64_t>, bool>>();
  return {std::move(name), dtype_named(dtype), std::move(shape), encoded};
}

void bind_memory(py::module_& module) {
  py::class_<Table, std::shared_ptr<Table>>(module, "Table")
      .def(py::init(&make_table), "rows"_a, "forms"_a, "columns"_a, "root"_a, "access"_a,
           "origins"_a, "linenos"_a, "first_row"_a = 0)
      .def(
          "source",
          [](std::shared_ptr<Table> table, const std::vector<size_t>& of_files,
             const Limits& limits) { return table_source(std::move(table), of_files, limits); },
          "of_files"_a, "limits"_a);

  module.def(
      "view",
      [](const std::vector<std::shared_ptr<Source>>& parts, const py::object& positions,
         const Limits& limits) {
        return view_source(
            {parts.begin(), parts.end()},
            positions.is_none() ? std::nullopt : std::optional(to_vector<int64_t>(positions)),
            limits);
      },
      "parts"_a, "positions"_a, "limits"_a);

  bind_dataset(module);
  bind_row_groups(module);
}

}  // namespace safeio::bindings
