#include "bindings/bindings.h"

namespace safeio::bindings {
namespace {

const char* class_name(ErrorKind kind) {
  constexpr std::array kNames{"SafeIOError", "ConfigError", "StorageError", "MissingFileError",
                              "FormatError", "DecodeError", "SchemaError",  "LimitError",
                              "OpenCVError", "HDF5Error",   "DataError"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace

py::object to_exception(const Error& error) {
  py::dict fields = to_dict(error.where);
  if (!error.hint.empty()) fields["hint"] = to_text(error.hint);
  if (!error.excerpt.empty()) fields["excerpt"] = to_text(error.excerpt);
  if (error.error_number != 0) fields["errno"] = error.error_number;
  if (error.kind == ErrorKind::OpenCV) {
    const OpenCVDetails& cv = error.opencv;
    fields.attr("update")("code"_a = cv.code, "line"_a = cv.line, "err"_a = to_text(cv.err),
                          "file"_a = to_text(cv.file), "func"_a = to_text(cv.func),
                          "msg"_a = to_text(cv.msg), "what"_a = to_text(cv.what));
  }
  if (error.kind == ErrorKind::HDF5) {
    py::list stack;
    for (const HDF5Frame& frame : error.stack) {
      stack.append(py::make_tuple(to_text(frame.file), frame.line, to_text(frame.func),
                                  to_text(frame.major), to_text(frame.minor),
                                  to_text(frame.description)));
    }
    fields["stack"] = stack;
  }
  py::object exception =
      py::module_::import("safeio._storage.native_errors")
          .attr("build")(class_name(error.kind), error.fault, to_text(error.cause), fields);
  if (error.origin)
    exception.attr("__cause__") = py::handle(static_cast<PyObject*>(error.origin.get()));
  return exception;
}

void bind_errors(py::module_& module) {
  py::enum_<Fault>(module, "Fault")
      .value("OTHER", Fault::Other)
      .value("CUT_SHORT", Fault::CutShort);
  py::register_local_exception_translator([](std::exception_ptr failure) {  // NOLINT(performance-*)
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const Error& error) {
      const py::object exception = to_exception(error);
      py::set_error(py::type::handle_of(exception), exception);
    }
  });
}

}  // namespace safeio::bindings
