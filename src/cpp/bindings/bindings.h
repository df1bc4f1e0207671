#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/dtype.h"
#include "errors/error.h"
#include "image/view.h"

namespace safeio::bindings {

namespace py = pybind11;
using namespace py::literals;

// One function a topic, each in the file of its name. The contracts are in `safeio/_core/*.pyi`.
void bind_errors(py::module_& module);
void bind_storage(py::module_& module);
void bind_source(py::module_& module);
void bind_image(py::module_& module);
void bind_recipe(py::module_& module);
void bind_pipeline(py::module_& module);
void bind_run(py::module_& module);
void bind_recordio(py::module_& module);
void bind_vision(py::module_& module);
void bind_mxnet(py::module_& module);
void bind_folder(py::module_& module);
void bind_hdf5(py::module_& module);
void bind_tables(py::module_& module);
void bind_tools(py::module_& module);
void bind_annotated(py::module_& module);
void bind_cache(py::module_& module);
void bind_lmdb(py::module_& module);
void bind_shards(py::module_& module);

/// An argument that is converted to contiguous values of one type.
template <class T>
using Flat = py::array_t<T, py::array::c_style | py::array::forcecast>;

/// Releases the GIL for its lifetime. Unlike pybind11's guard, it is safe in a daemon thread while
/// the interpreter exits.
class ReleaseGil {
 public:
  ReleaseGil() : state_(PyEval_SaveThread()) {}
  ~ReleaseGil();
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;

 private:
  PyThreadState* state_;
};

/// Returns `work()`, which runs without the GIL.
template <class Work>
decltype(auto) without_gil(Work&& work) {
  const ReleaseGil released;
  return work();
}

/// The bytes of any contiguous Python buffer, held in place for this object's lifetime.
class BorrowedBytes {
 public:
  explicit BorrowedBytes(py::handle object);
  ~BorrowedBytes() { PyBuffer_Release(&view_); }
  BorrowedBytes(const BorrowedBytes&) = delete;
  BorrowedBytes& operator=(const BorrowedBytes&) = delete;

  [[nodiscard]] Bytes bytes() const {
    return {static_cast<const uint8_t*>(view_.buf), static_cast<size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

/// Text that may hold any bytes, as os.fsdecode gives it. Paths come in as os.fsencode's bytes.
py::str to_text(std::string_view text);

/// The Python exception for `error`, not raised.
py::object to_exception(const Error& error);

/// A location as the keyword arguments of `DataError`.
py::dict to_dict(const Location& where);

/// A list of (topic, message).
py::list to_list(const std::vector<Notice>& notices);

/// The notices of a read, and the storage layer's.
py::list with_doubt(std::vector<Notice> notices);

/// bfloat16, which NumPy lacks, becomes uint16.
py::dtype to_numpy(DType dtype);

/// From a NumPy type's name, or "bfloat16".
DType dtype_named(const std::string& name);

inline py::array to_array(const std::vector<int64_t>& values) {
  return py::array_t<int64_t>(std::ssize(values), values.data());
}

/// Raises an IndexError if `items` has none at `position`.
void require_index(const auto& items, int64_t position) {
  if (position < 0 || position >= items.size()) throw py::index_error();
}

/// A new (H, W, C) array with the pixels of `image`.
py::array to_array(const View& image);

}  // namespace safeio::bindings
