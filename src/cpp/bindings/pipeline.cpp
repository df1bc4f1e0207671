#include "engine/pipeline.h"

#include <utility>

#include "bindings/bindings.h"

namespace safeio::bindings {
namespace {

/// Lends each pool `count` arrays from `allocate(bytes)`.
void lend(const Pipeline& pipeline, const py::function& allocate, size_t count) {
  for (size_t field = 0; field < pipeline.fields().size(); ++field) {
    BufferPool* pool = pipeline.pool(field);
    if (pool == nullptr || pool->buffer_bytes() == 0) continue;
    for (size_t i = 0; i < count; ++i) {
      auto array = allocate(pool->buffer_bytes()).cast<py::array>();
      if (std::cmp_less(array.nbytes(), pool->buffer_bytes()) ||
          !py::isinstance<Flat<uint8_t>>(array)) {
        throw Error(ErrorKind::Internal, "a lent buffer is too small, or is not contiguous");
      }
      auto* memory = static_cast<uint8_t*>(array.mutable_data());
      // Its last owner is the pool or an array, and Python frees both. Should the GIL ever be
      // missing, a leak is better than waiting for it.
      pool->lend({memory, [owner = array.release()](uint8_t*) {
                    if (PyGILState_Check() != 0) owner.dec_ref();
                  }});
    }
  }
}

void bind_recipe(py::module_& module) {
  using Four = std::array<float, 4>;
  py::class_<ImageRecipe>(module, "ImageRecipe")
      .def(py::init([](Steps steps, int channels, bool exif, const std::string& dtype,
                       bool channels_last, Four mean, Four gain, const Flat<float>& mean_image,
                       bool reduced_decode, uint64_t seek_bytes, uint64_t cache_bytes) {
             return ImageRecipe{
                 .steps = std::move(steps),
                 .channels = channels,
                 .exif = exif,
                 .format = {dtype_named(dtype),
                            channels_last,
                            {.mean = mean, .gain = gain},
                            {mean_image.data(), mean_image.data() + mean_image.size()}},
                 .reduced_decode = reduced_decode,
                 .seek_bytes = seek_bytes,
                 .cache_bytes = cache_bytes};
           }),
           py::kw_only(), "steps"_a, "channels"_a, "exif"_a, "dtype"_a, "channels_last"_a, "mean"_a,
           "gain"_a, "mean_image"_a, "reduced_decode"_a, "seek_bytes"_a, "cache_bytes"_a);
}

}  // namespace

void bind_pipeline(py::module_& module) {
  bind_recipe(module);
  py::class_<Pipeline, std::shared_ptr<Pipeline>>(module, "Pipeline")
      .def(py::init([](const std::shared_ptr<Source>& source,
                       const std::optional<ImageRecipe>& recipe, size_t batch_size,
                       size_t prefetch) {
             return without_gil(
                 [&] { return std::make_shared<Pipeline>(source, recipe, batch_size, prefetch); });
           }),
           "source"_a, "recipe"_a, "batch_size"_a, "prefetch"_a)
      .def("lend", &lend, "allocate"_a, "count"_a)
      .def_property_readonly("fields", [](const Pipeline& pipeline) { return pipeline.fields(); })
      .def_property_readonly("remembered_bytes", [](const Pipeline& pipeline) {
        const ImageShared* images = pipeline.images();
        if (images == nullptr) return std::pair<uint64_t, uint64_t>();
        return std::pair(images->seek_index.bytes_used(), images->cache.bytes_used());
      });
}

}  // namespace safeio::bindings
