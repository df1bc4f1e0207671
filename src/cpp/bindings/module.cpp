#include <sys/syscall.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "bindings/bindings.h"
#include "bindings/memory.h"
#include "image/codecs/quiet_opencv.h"

namespace {

/// Runs Python's signal handlers, and throws what they raise. Only the main thread may do so, and
/// another one that asked for the GIL while Python exits would be killed.
void check_signals() {
  if (syscall(SYS_gettid) != getpid()) return;
  const pybind11::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
}

void wait_without_gil(const std::function<void()>& wait) {
  // PyGILState_Check says yes to every thread of an interpreter that is exiting.
  const bool held = Py_IsInitialized() != 0 && PyGILState_Check() != 0;
  held ? safeio::bindings::without_gil(wait) : wait();
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  using namespace safeio::bindings;
  safeio::prepare_opencv();
  safeio::set_interrupt_hook(check_signals);
  safeio::set_aside_hook(wait_without_gil);
  bind_errors(module);
  bind_storage(module);
  py::module_ cache = module.def_submodule("cache");
  bind_cache(cache);
  bind_source(module);
  bind_image(module);
  bind_pipeline(module);
  bind_run(module);

  const auto submodule = [&](const char* name, void (*bind)(py::module_&)) {
    py::module_ part = module.def_submodule(name);
    bind(part);
  };
  submodule("annotated", bind_annotated);
  submodule("recordio", bind_recordio);
  submodule("vision", bind_vision);
  submodule("mxnet", bind_mxnet);
  submodule("folder", bind_folder);
  submodule("hdf5", bind_hdf5);
  submodule("lmdb", bind_lmdb);
  submodule("memory", bind_memory);
  submodule("shards", bind_shards);
  submodule("tables", bind_tables);
  submodule("tools", bind_tools);
}
