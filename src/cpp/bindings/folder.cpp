#include "bindings/bindings.h"
#include "bindings/scan_labels.h"
#include "sources/folder/folder_source.h"
#include "sources/folder/list_file.h"

namespace safeio::bindings {
namespace {

using folder::FolderSource;
using folder::ImageList;

ImageList::Row row_at(const ImageList& list, int64_t position) {
  require_index(list, position);
  return list[position];
}

/// A property that holds `pick(row)` for every row.
template <class Pick>
auto column(Pick pick) {
  return [pick](const ImageList& list) {
    py::array_t<int64_t> values(list.size());
    int64_t* into = values.mutable_data();
    for (int64_t position = 0; position < list.size(); ++position) {
      into[position] = pick(list[position]);
    }
    return values;
  };
}

py::array all_labels(const ImageList& list) {
  std::vector<double> values;
  for (int64_t position = 0; position < list.size(); ++position) {
    const std::span<const double> labels = list[position].labels;
    values.insert(values.end(), labels.begin(), labels.end());
  }
  return py::array_t<double>(std::ssize(values), values.data());
}

/// Each of `names` ends with a zero byte. A run is a label, and how many names in a row have it.
ImageList from_folder(std::string_view names,
                      const std::optional<std::vector<std::pair<double, int64_t>>>& runs) {
  ImageList list;
  list.labelled = runs.has_value();
  for (const auto& [label, count] : runs.value_or(std::vector{std::pair{0.0, INT64_MAX}})) {
    for (int64_t i = 0; i < count && !names.empty(); ++i) {
      const std::string_view name = names.substr(0, names.find('\0'));
      names.remove_prefix(std::min(name.size() + 1, names.size()));
      list.add({name, {&label, list.labelled ? 1U : 0U}, list.size()});
    }
  }
  return list;
}

py::bytes joined_names(const ImageList& list) {
  std::string names;
  for (int64_t position = 0; position < list.size(); ++position) {
    names.append(list[position].name).push_back('\0');
  }
  return names;
}

py::array not_ascii(const ImageList& list) {
  const std::vector<int64_t> positions = list.not_ascii();
  return to_array(positions);
}

py::list damage(const ImageList& list) {
  py::list errors;
  for (auto [position, error] : list.damage()) {
    errors.append(to_exception(error.at({.record = position})));
  }
  return errors;
}

}  // namespace

void bind_folder(py::module_& module) {
  using Row = ImageList::Row;
  py::class_<ImageList, std::shared_ptr<ImageList>>(module, "ImageList")
      .def(py::init(&from_folder), "names"_a, "runs"_a)
      .def("names", joined_names)
      .def("rename", &ImageList::rename, "names"_a)
      .def("not_ascii", not_ascii)
      .def("checksum", &ImageList::checksum)
      .def("__len__", &ImageList::size)
      .def_readonly("is_map", &ImageList::is_map)
      .def_property_readonly("has_named_keys", &ImageList::has_named_keys)
      .def_property_readonly("ids", column([](const Row& row) { return row.id; }))
      .def_property_readonly("linenos", column([](const Row& row) { return row.lineno; }))
      .def_property_readonly("label_counts",
                             column([](const Row& row) { return std::ssize(row.labels); }))
      .def_property_readonly("labels", all_labels)
      .def_property_readonly("errors", damage)
      .def_property_readonly("notices", [](const ImageList& list) { return to_list(list.notices); })
      .def(
          "name",
          [](const ImageList& list, int64_t position) {
            return to_text(row_at(list, position).name);
          },
          "position"_a)
      .def(
          "key",
          [](const ImageList& list, int64_t position) {
            const Row row = row_at(list, position);
            return to_text(row.key.empty() ? std::to_string(row.id) : std::string(row.key));
          },
          "position"_a);

  module.def(
      "read_list",
      [](const std::string& path, const Limits& limits, int64_t label_width, int64_t first_line) {
        return without_gil([&] {
          return std::make_shared<ImageList>(
              folder::read_list(path, limits, label_width, first_line));
        });
      },
      "path"_a, "limits"_a, "label_width"_a = 0, "first_line"_a = 0);

  py::class_<FolderSource, Source, std::shared_ptr<FolderSource>>(module, "FolderSource")
      .def(py::init<std::shared_ptr<ImageList>, std::string, const LabelOptions&, const Limits&,
                    std::string>(),
           "images"_a, "root"_a, "labels"_a, "limits"_a, "access"_a = "")
      .def("scan_labels", scan_labels<FolderSource>, "start"_a, "stop"_a);
}

}  // namespace safeio::bindings
