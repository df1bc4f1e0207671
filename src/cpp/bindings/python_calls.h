#pragma once

// Calling Python from a native thread.

#include <functional>

#include "bindings/bindings.h"

namespace safeio::bindings {

/// A Python object that native code may copy, and drop on any thread and under any lock: it is let
/// go of later, by a thread that has the GIL.
using Kept = std::shared_ptr<PyObject>;

/// Needs the GIL.
Kept keep(py::object object);

/// Runs `work` with the GIL, from a thread that has neither it nor any native lock. `work` calls
/// users' code through `call` alone.
///
/// A Python exception becomes the Error that `translate` makes of it, which carries it as its
/// `origin`, and so comes back chained. Once the interpreter is exiting, it throws a ConfigError.
void with_python(const std::function<void()>& work,
                 const std::function<Error(const py::error_already_set&)>& translate);

/// Keeps Python's state for a native thread between calls, and with it the thread's
/// `threading.local` values. That thread must be the one to destroy it, with no lock held.
class PythonThread {
 public:
  PythonThread() = default;
  ~PythonThread();
  PythonThread(const PythonThread&) = delete;
  PythonThread& operator=(const PythonThread&) = delete;

  /// Call it within `with_python`, any number of times.
  void keep();

 private:
  bool kept_ = false;
};

/// `function(*arguments)`. If the interpreter exits meanwhile, the thread sleeps for good.
py::object call(py::handle function, const py::tuple& arguments);

/// Such as "ValueError: too late". Needs the GIL.
std::string describe_exception(const py::error_already_set& raised);

/// Lets no further native thread into Python. Call it with the GIL, before the interpreter exits.
void close_python();

}  // namespace safeio::bindings
