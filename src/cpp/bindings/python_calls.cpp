#include "bindings/python_calls.h"

#include <unistd.h>

#include <atomic>
#include <thread>

#include "base/thread.h"

namespace safeio::bindings {
namespace {

std::atomic<bool> closed = false;

/// The threads that are past the test of `closed`, and still need the interpreter to be whole: the
/// process's id in the upper half, since a forked child has none of them, and their count below.
std::atomic<uint64_t> entering = 0;

/// The threads that are in a call. A forked child may count some that it lacks.
std::atomic<int> inside = 0;

uint64_t nobody() { return static_cast<uint64_t>(::getpid()) << 32; }

/// Returns false, and does nothing, once Python is closed.
template <class Step>
bool at_the_door(const Step& step) {
  for (uint64_t seen = entering; !entering.compare_exchange_weak(
           seen, (seen >> 32 << 32 == nobody() ? seen : nobody()) + 1);) {
  }
  const bool open = !closed;
  if (open) step();
  --entering;
  return open;
}

/// An exiting interpreter ends a thread that asks for the GIL by unwinding it, which would abort
/// the process further out.
template <class Step>
void or_park(const Step& step) {
  try {
    step();
  } catch (...) {
    park_thread();
  }
}

struct Dropped {
  PyObject* object;
  Dropped* next;
};

std::atomic<Dropped*> dropped = nullptr;

int release_dropped(void* /*unused*/) {
  for (Dropped* node = dropped.exchange(nullptr); node != nullptr;) {
    or_park([&] { Py_DECREF(node->object); });
    delete std::exchange(node, node->next);
  }
  return 0;
}

struct HoldGil {
  HoldGil() {
    if (!at_the_door([&] { state = PyGILState_Ensure(); }))
      throw Error(ErrorKind::Config, "the interpreter is exiting");
    ++inside;
  }
  ~HoldGil() {
    or_park([&] { PyGILState_Release(state); });
    --inside;
  }
  HoldGil(const HoldGil&) = delete;
  HoldGil& operator=(const HoldGil&) = delete;

  PyGILState_STATE state{};
};

}  // namespace

Kept keep(py::object object) {
  auto node = std::make_unique<Dropped>(Dropped{object.ptr(), nullptr});
  return {object.release().ptr(), [node = node.release()](PyObject* /*object*/) {
            Dropped* first = dropped;
            do node->next = first;
            while (!dropped.compare_exchange_weak(first, node));
            // If Python's queue is full, the next call releases it.
            if (first == nullptr) at_the_door([] { Py_AddPendingCall(release_dropped, nullptr); });
          }};
}

void with_python(const std::function<void()>& work,
                 const std::function<Error(const py::error_already_set&)>& translate) {
  const HoldGil held;
  release_dropped(nullptr);
  try {
    work();
  } catch (const py::error_already_set& raised) {
    if (raised.matches(PyExc_MemoryError)) throw std::bad_alloc();
    if (raised.trace()) PyException_SetTraceback(raised.value().ptr(), raised.trace().ptr());
    Error error = translate(raised);
    error.origin = keep(raised.value());
    throw std::move(error);
  }
}

void PythonThread::keep() {
  if (!std::exchange(kept_, true)) PyGILState_Ensure();
}

PythonThread::~PythonThread() {
  if (!kept_) return;
  try {
    const HoldGil held;
    PyGILState_Release(PyGILState_LOCKED);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an exiting interpreter frees the state.
  }
}

py::object call(py::handle function, const py::tuple& arguments) {
  PyObject* result = nullptr;
  or_park([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

std::string describe_exception(const py::error_already_set& raised) {
  std::string name = py::str(raised.type().attr("__name__"));
  try {
    const py::object text = call(py::type::of(py::str()), py::make_tuple(raised.value()));
    return py::len(text) == 0 ? name : cat(name, ": ", std::string(py::str(text)));
  } catch (const py::error_already_set&) {
    return name;
  }
}

void close_python() {
  closed = true;
  without_gil([] {
    while (entering >> 32 << 32 == nobody() && entering != nobody())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    // A thread that the interpreter ends inside a C++ extension, such as torch, aborts the process.
    for (int waited = 0; inside > 0 && waited < 1000; ++waited)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
}

}  // namespace safeio::bindings
