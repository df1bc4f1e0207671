#include "base/thread.h"
#include "bindings/bindings.h"

namespace safeio::bindings {

ReleaseGil::~ReleaseGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // An exiting interpreter ends a thread that asks for the GIL by unwinding it, which would
    // abort the process here. Park the thread, as newer versions of CPython do.
    park_thread();
  }
}

BorrowedBytes::BorrowedBytes(py::handle object) {
  if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_SIMPLE) != 0) throw py::error_already_set();
}

py::str to_text(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeFSDefaultAndSize(text.data(), static_cast<Py_ssize_t>(text.size()));
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

py::dict to_dict(const Location& where) {
  const auto text = [](const std::optional<std::string>& value) {
    return value ? py::object(to_text(*value)) : py::none();
  };
  py::object key = py::none();
  if (const auto* number = std::get_if<int64_t>(&where.key)) key = py::int_(*number);
  if (const auto* name = std::get_if<std::string>(&where.key)) key = to_text(*name);
  return py::dict("path"_a = text(where.path), "record"_a = where.record, "key"_a = key,
                  "offset"_a = where.offset, "lineno"_a = where.lineno, "colno"_a = where.colno,
                  "dataset"_a = text(where.dataset));
}

py::list to_list(const std::vector<Notice>& notices) {
  py::list list;
  for (const Notice& notice : notices)
    list.append(py::make_tuple(notice.topic, to_text(notice.message)));
  return list;
}

py::dtype to_numpy(DType dtype) {
  if (dtype == kFloat32) return py::dtype::of<float>();
  if (dtype == kInt64) return py::dtype::of<int64_t>();
  if (dtype == kUInt8) return py::dtype::of<uint8_t>();
  return py::dtype((dtype == kBFloat16 ? 'u' : dtype.kind) + std::to_string(dtype.size));
}

DType dtype_named(const std::string& name) {
  if (name == "bfloat16") return kBFloat16;
  const py::dtype dtype(name);
  return {dtype.kind(), static_cast<size_t>(dtype.itemsize())};
}

py::array to_array(const View& image) {
  py::array_t<uint8_t> array({image.height, image.width, image.channels});
  uint8_t* to = array.mutable_data();
  without_gil([&] {
    for (int y = 0; y < image.height; ++y) {
      std::memcpy(to + y * image.row_bytes(), image.row(y), image.row_bytes());
    }
  });
  return array;
}

}  // namespace safeio::bindings
