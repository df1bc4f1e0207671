#include <utility>

#include "base/fork_safe_mutex.h"
#include "bindings/bindings.h"
#include "engine/run.h"
#include "sources/idle_source.h"

namespace safeio::bindings {
namespace {

template <class T>
using Flat = py::array_t<T, py::array::c_style | py::array::forcecast>;

/// An array on the column's memory, which it keeps from being reused.
py::array share(Column& column) {
  auto owner = std::make_unique<Buffer>(std::move(column.buffer));
  const uint8_t* data = owner->get();
  const py::capsule base(owner.get(), [](void* buffer) { delete static_cast<Buffer*>(buffer); });
  [[maybe_unused]] const Buffer* now_the_capsules = owner.release();
  return {to_numpy(column.dtype), column.shape, data, base};
}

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

py::array copy_of(const std::vector<int64_t>& values) {
  return py::array_t<int64_t>(std::ssize(values), values.data());
}

/// A run that a forked child leaves alone, since its threads and locks stayed with the parent.
class OwnedRun {
 public:
  explicit OwnedRun(std::unique_ptr<Run> run) : run_(std::move(run)) {}
  ~OwnedRun() {
    if (inherited()) [[maybe_unused]]
      const Run* leaked = run_.release();
  }
  OwnedRun(const OwnedRun&) = delete;
  OwnedRun& operator=(const OwnedRun&) = delete;

  [[nodiscard]] bool inherited() const { return generation_ != fork_generation(); }

  py::tuple next() {
    if (inherited()) throw Error(ErrorKind::Internal, "a run was used after a fork");
    using std::chrono::milliseconds;
    std::optional<Batch> batch = run_->next(milliseconds(0));
    while (!batch) {
      // In slices, so that Ctrl-C gets through. No batch is in hand when it does.
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      batch = without_gil([&] { return run_->next(milliseconds(50)); });
    }
    if (batch->failure) std::rethrow_exception(batch->failure);
    py::list arrays, lengths, errors;
    for (Column& column : batch->columns) {
      arrays.append(share(column));
      lengths.append(column.lengths.empty() ? py::object(py::none()) : copy_of(column.lengths));
    }
    for (const Error& error : batch->errors) errors.append(to_exception(error));
    return py::make_tuple(arrays, lengths, copy_of(batch->positions), copy_of(batch->ids),
                          batch->pad, errors, to_list(batch->notices));
  }

  void stop() {
    if (!inherited()) without_gil([&] { run_->stop(); });
  }

  std::array<int64_t, 4> take_stats() {
    return (inherited() ? Stats{} : run_->take_stats()).nanoseconds;
  }

 private:
  std::unique_ptr<Run> run_;
  unsigned generation_ = fork_generation();
};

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

void bind_engine(py::module_& module) {
  bind_recipe(module);

  module.def(
      "idle_source",
      [](int64_t samples, int64_t microseconds) -> std::shared_ptr<Source> {
        return std::make_shared<IdleSource>(samples, std::chrono::microseconds(microseconds));
      },
      "samples"_a, "microseconds"_a);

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

  py::class_<OwnedRun>(module, "Run")
      .def(py::init([](const std::shared_ptr<Pipeline>& pipeline, const Flat<int64_t>& positions,
                       size_t own_rows, size_t batches, bool full, uint64_t seed, uint64_t epoch,
                       uint64_t first_place, size_t first_batch, size_t threads) {
             Order order{{positions.data(), positions.data() + positions.size()},
                         own_rows,
                         batches,
                         full,
                         seed,
                         epoch,
                         first_place};
             return std::make_unique<OwnedRun>(
                 std::make_unique<Run>(pipeline, std::move(order), first_batch, threads));
           }),
           "pipeline"_a, py::kw_only(), "positions"_a, "own_rows"_a, "batches"_a, "full"_a,
           "seed"_a, "epoch"_a, "first_place"_a, "first_batch"_a, "threads"_a)
      .def_property_readonly("inherited", &OwnedRun::inherited)
      .def("next", &OwnedRun::next)
      .def("stop", &OwnedRun::stop)
      .def("take_stats", &OwnedRun::take_stats);
}

}  // namespace safeio::bindings
