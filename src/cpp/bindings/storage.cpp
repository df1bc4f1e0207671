// Storage whose bytes Python supplies. The contract is in _core/_storage.pyi.

#include "storage/storage.h"
#include "storage/original.h"

#include <atomic>

#include "bindings/python_calls.h"
#include "storage/disk_cache.h"
#include "storage/errand.h"

namespace safeio::bindings {
namespace {

PyObject* opener = nullptr;  // Under the GIL. It is never released at exit.

py::object attribute(py::handle object, const char* name) {
  return call(py::module_::import("builtins").attr("getattr"), py::make_tuple(object, name));
}

/// Runs `work` with the GIL, and makes a Storage error of its exception.
void ask(const char* action, const std::string& url, const std::function<void()>& work) {
  with_python(work, [&](const py::error_already_set& raised) {
    const bool missing = action == std::string("open") && raised.matches(PyExc_FileNotFoundError);
    Error error(missing ? ErrorKind::MissingFile : ErrorKind::Storage,
                cat("cannot ", action, " the file: ", describe_exception(raised)));
    error.where.path = url;
    if (!missing && raised.matches(PyExc_OSError)) {
      const py::object number = raised.value().attr("errno");
      if (py::isinstance<py::int_>(number))
        error.error_number = static_cast<int>(PyLong_AsUnsignedLongMask(number.ptr()));
    }
    return error;
  });
}

class PythonStorage final : public Storage {
 public:
  explicit PythonStorage(const std::string& url) : Storage(url) {
    ask("open", url, [&] {
      if (opener == nullptr)
        throw Error(ErrorKind::MissingFile, "this is a URL, and not a path").at({.path = url});
      object_ =
          keep(call(py::reinterpret_borrow<py::object>(opener), py::make_tuple(to_text(url))));
      opened_.size = PyLong_AsUnsignedLongLong(attribute(object_.get(), "size").ptr());
      if (PyErr_Occurred() != nullptr) throw py::error_already_set();
      latest_ = opened_.identity = version();
    });
  }

  Stamp stamp() override { return {opened_.size, latest_}; }
  bool stamp_is_at_hand() override { return true; }

  size_t read(uint64_t offset, void* into, size_t count) override {
    count = std::min<uint64_t>(count, opened_.size - std::min(offset, opened_.size));
    if (count == 0) return 0;
    ask("read", name(), [&] {
      const BorrowedBytes reply(
          call(attribute(object_.get(), "read"), py::make_tuple(offset, count)));
      if (const uint64_t now = version(); now != opened_.identity) latest_ = now;
      if (latest_ != opened_.identity) throw changed_file_error(name());
      // A reply that was cut short is never taken for a file that was.
      if (reply.bytes().size() != count) {
        throw Error(ErrorKind::Storage,
                    cat("cannot read the file: a request for ", with_commas(count), " bytes gave ",
                        with_commas(reply.bytes().size())))
            .at({.path = name(), .offset = offset});
      }
      std::memcpy(into, reply.bytes().data(), count);
    });
    return count;
  }

 private:
  [[nodiscard]] uint64_t version() const {
    return static_cast<uint64_t>(py::hash(attribute(object_.get(), "version")));
  }

  Kept object_;
  std::atomic<uint64_t> latest_ = 0;
};

}  // namespace

py::list with_doubt(std::vector<Notice> notices) {
  if (std::optional<Notice> doubt = take_doubt()) notices.push_back(std::move(*doubt));
  if (std::optional<Notice> trouble = take_cache_trouble()) notices.push_back(std::move(*trouble));
  return to_list(notices);
}

void bind_storage(py::module_& module) {
  set_url_opener([](const std::string& url) -> std::shared_ptr<Storage> {
    return std::make_shared<PythonStorage>(url);
  });
  module.def(
      "set_url_opener",
      [](py::object function) {
        Py_XDECREF(std::exchange(opener, function.is_none() ? nullptr : function.release().ptr()));
      },
      "opener"_a);
  module.def(
      "set_own_timeout",
      [](std::optional<double> seconds) {
        const Timeout earlier = set_own_timeout(seconds ? Timeout(*seconds) : Timeout());
        return earlier ? std::optional(earlier->count()) : std::nullopt;
      },
      "seconds"_a);
  module.def("shut_down", [] {
    close_python();
    without_gil(freeze_threads_left_behind);
  });
}

}  // namespace safeio::bindings
