#include "engine/pipeline.h"

#include <utility>

#include "bindings/bindings.h"

namespace safeio::bindings {
namespace {

std::vector<Field> forms_of(const Pipeline& pipeline) {
  std::vector<Field> forms;
  for (const ColumnSpec& column : pipeline.columns()) forms.push_back(column.form);
  return forms;
}

std::pair<uint64_t, uint64_t> remembered_bytes(const Pipeline& pipeline) {
  uint64_t seek = 0, cache = 0;
  for (const Input& input : pipeline.inputs()) {
    if (input.seek_index) seek += input.seek_index->bytes_used();
    if (input.cache) cache += input.cache->bytes_used();
  }
  return {seek, cache};
}

}  // namespace

void bind_pipeline(py::module_& module) {
  bind_recipe(module);
  py::class_<Pipeline, std::shared_ptr<Pipeline>>(module, "Pipeline")
      .def(py::init([](const std::shared_ptr<Source>& source, const std::optional<Recipe>& recipe,
                       size_t batch_size, size_t prefetch,
                       const std::vector<int64_t>& first_positions) {
             return without_gil([&] {
               return std::make_shared<Pipeline>(source, recipe, batch_size, prefetch,
                                                 first_positions);
             });
           }),
           "source"_a, "recipe"_a, "batch_size"_a, "prefetch"_a,
           "first_positions"_a = std::vector<int64_t>())
      .def_property_readonly("fields", forms_of)
      .def_property_readonly("remembered_bytes", remembered_bytes);
}

}  // namespace safeio::bindings
