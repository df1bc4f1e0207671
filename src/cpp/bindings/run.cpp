#include <utility>

#include "base/fork_safe_mutex.h"
#include "bindings/bindings.h"
#include "engine/run.h"
#include "sources/idle_source.h"

namespace safeio::bindings {
namespace {

/// An array on the column's memory, which it keeps from being reused.
py::array share(Column& column) {
  auto owner = std::make_unique<Buffer>(std::move(column.buffer));
  const uint8_t* data = owner->get();
  const py::capsule base(owner.get(), [](void* buffer) { delete static_cast<Buffer*>(buffer); });
  [[maybe_unused]] const Buffer* now_the_capsules = owner.release();
  return {to_numpy(column.dtype), column.shape, data, base};
}

/// Lends each pool `count` arrays from `allocate(bytes)`.
void lend_buffers(const Pipeline& pipeline, const py::function& allocate, size_t count) {
  for (const ColumnSpec& column : pipeline.columns()) {
    BufferPool* pool = column.pool.get();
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

void recall_buffers(const Pipeline& pipeline) {
  for (const ColumnSpec& column : pipeline.columns()) {
    if (column.pool) column.pool->recall();
  }
}

/// A run that a forked child leaves alone, since its threads and locks stayed with the parent.
class OwnedRun {
 public:
  explicit OwnedRun(std::unique_ptr<Run> run) : run_(std::move(run)) {}
  ~OwnedRun() {
    if (inherited()) {
      [[maybe_unused]] const Run* leaked = run_.release();
    } else {
      without_gil([&] { run_.reset(); });  // Its threads may be waiting for the GIL.
    }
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
      lengths.append(column.lengths.empty() ? py::object(py::none()) : to_array(column.lengths));
    }
    for (const Error& error : batch->errors) errors.append(to_exception(error));
    return py::make_tuple(arrays, lengths, to_array(batch->positions), to_array(batch->ids),
                          batch->pad, errors, with_doubt(batch->notices));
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

}  // namespace

void bind_run(py::module_& module) {
  module.def(
      "idle_source",
      [](int64_t samples, int64_t microseconds) -> std::shared_ptr<Source> {
        return std::make_shared<IdleSource>(samples, std::chrono::microseconds(microseconds));
      },
      "samples"_a, "microseconds"_a);
  module.def("lend_buffers", &lend_buffers, "pipeline"_a, "allocate"_a, "count"_a);
  module.def("recall_buffers", &recall_buffers, "pipeline"_a);

  py::class_<OwnedRun>(module, "Run")
      .def(py::init([](const std::shared_ptr<Pipeline>& pipeline, const Flat<int64_t>& positions,
                       size_t own_rows, size_t batches, bool full, uint64_t seed, uint64_t epoch,
                       uint64_t first_place, size_t first_batch, size_t threads,
                       std::optional<double> read_timeout) {
             Order order{{positions.data(), positions.data() + positions.size()},
                         own_rows,
                         batches,
                         full,
                         seed,
                         epoch,
                         first_place};
             const Timeout timeout = read_timeout ? Timeout(*read_timeout) : Timeout();
             return std::make_unique<OwnedRun>(without_gil([&] {
               return std::make_unique<Run>(pipeline, std::move(order), first_batch, threads,
                                            timeout);
             }));
           }),
           "pipeline"_a, py::kw_only(), "positions"_a, "own_rows"_a, "batches"_a, "full"_a,
           "seed"_a, "epoch"_a, "first_place"_a, "first_batch"_a, "threads"_a,
           "read_timeout"_a = py::none())
      .def_property_readonly("inherited", &OwnedRun::inherited)
      .def("next", &OwnedRun::next)
      .def("stop", &OwnedRun::stop)
      .def("take_stats", &OwnedRun::take_stats);
}

}  // namespace safeio::bindings
