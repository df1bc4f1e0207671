#include "bindings/bindings.h"
#include "image/codecs/quiet_opencv.h"

PYBIND11_MODULE(_core, module) {
  using namespace safeio::bindings;
  safeio::prepare_opencv();
  bind_errors(module);
  bind_source(module);
  bind_image(module);
  bind_engine(module);

  const auto submodule = [&](const char* name, void (*bind)(py::module_&)) {
    py::module_ part = module.def_submodule(name);
    bind(part);
  };
  submodule("recordio", bind_recordio);
  submodule("vision", bind_vision);
  submodule("mxnet", bind_mxnet);
  submodule("folder", bind_folder);
  submodule("hdf5", bind_hdf5);
  submodule("tables", bind_tables);
  submodule("tools", bind_tools);
}
