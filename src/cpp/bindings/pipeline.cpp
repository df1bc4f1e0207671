#include "engine/pipeline.h"

#include <utility>

#include "bindings/bindings.h"

namespace safeio::bindings {
namespace {

void bind_recipe(py::module_& module) {
  using Four = std::array<float, 4>;
  py::class_<Branch>(module, "Branch").def(py::init<Steps, size_t>(), "steps"_a, "parent"_a);
  py::class_<Output>(module, "Output")
      .def(py::init([](size_t field, Role role, size_t branch, const std::string& dtype,
                       bool channels_last, Four mean, Four gain, const Flat<float>& mean_image) {
             return Output{field,
                           role,
                           branch,
                           {dtype_named(dtype),
                            channels_last,
                            {.mean = mean, .gain = gain},
                            {mean_image.data(), mean_image.data() + mean_image.size()}}};
           }),
           py::kw_only(), "field"_a, "role"_a, "branch"_a, "dtype"_a, "channels_last"_a, "mean"_a,
           "gain"_a, "mean_image"_a);
  py::class_<Recipe>(module, "Recipe")
      .def(
          py::init<std::vector<Branch>, std::vector<Output>, int, bool, bool, uint64_t, uint64_t>(),
          py::kw_only(), "branches"_a, "outputs"_a, "channels"_a, "exif"_a, "reduced_decode"_a,
          "seek_bytes"_a, "cache_bytes"_a);
}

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
                       size_t batch_size, size_t prefetch) {
             return without_gil(
                 [&] { return std::make_shared<Pipeline>(source, recipe, batch_size, prefetch); });
           }),
           "source"_a, "recipe"_a, "batch_size"_a, "prefetch"_a)
      .def_property_readonly("fields", forms_of)
      .def_property_readonly("remembered_bytes", remembered_bytes);
}

}  // namespace safeio::bindings
