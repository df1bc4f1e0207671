// Storage whose bytes Python supplies. The contract is in _core/_storage.pyi.

#include "storage/storage.h"
#include "storage/original.h"

#include "bindings/python_calls.h"
#include "sources/fetching.h"
#include "storage/disk_cache.h"
#include "storage/errand.h"
#include "storage/file_set.h"
#include "storage/in_parallel.h"
#include "storage/terms.h"
#include "storage/wishes.h"

namespace safeio::bindings {
namespace {

PyObject* opener = nullptr;  // Under the GIL. It is never released at exit.

py::object attribute(py::handle object, const char* name) {
  return call(py::module_::import("builtins").attr("getattr"), py::make_tuple(object, name));
}

/// A failure of Python's, as the core's. One of our own exceptions keeps its words.
Error translated(const char* action, const std::string& url, const py::error_already_set& raised) {
  const py::module_ ours = py::module_::import("safeio.errors");
  const bool missing = action == std::string("open") && (raised.matches(PyExc_FileNotFoundError) ||
                                                         raised.matches(PyExc_IsADirectoryError));
  Error error(
      missing ? ErrorKind::MissingFile : ErrorKind::Storage,
      missing ? "no such file" : cat("cannot ", action, " the file: ", describe_exception(raised)));
  error.where.path = url;
  if (raised.matches(ours.attr("SafeIOError"))) {
    const auto text = [&](const char* name) {
      const py::object value = raised.value().attr(name);
      return value.is_none() ? "" : ours.attr("printable")(value).cast<std::string>();
    };
    if (raised.matches(ours.attr("ConfigError"))) error.kind = ErrorKind::Config;
    error.cause = text("cause");
    error.hint = text("hint");
  }
  if (!missing && raised.matches(PyExc_OSError)) {
    const py::object number = raised.value().attr("errno");
    if (py::isinstance<py::int_>(number))
      error.error_number = static_cast<int>(PyLong_AsUnsignedLongMask(number.ptr()));
  }
  return error;
}

void ask(const char* action, const std::string& url, const std::function<void()>& work) {
  with_python(work,
              [&](const py::error_already_set& raised) { return translated(action, url, raised); });
}

std::optional<double> seconds_of(const Timeout& timeout) {
  return timeout ? std::optional(timeout->count()) : std::nullopt;
}

class PythonStorage final : public RemoteStorage {
 public:
  explicit PythonStorage(const std::string& url) : RemoteStorage(url) {
    // A sample comes whole with its opening, unless the cache may have it.
    constexpr size_t kSampleBytes = 8 << 20;
    const size_t count = !OpeningSample::active ? 0 : own_terms().cache ? 1 : kSampleBytes;
    ask("open", url, [&] {
      if (opener == nullptr)
        throw Error(ErrorKind::MissingFile, "this is a URL, and not a path").at({.path = url});
      object_ = keep(call(py::reinterpret_borrow<py::object>(opener),
                          py::make_tuple(to_text(url), count, seconds_of(own_terms().timeout))));
      opened_.size = PyLong_AsUnsignedLongLong(attribute(object_.get(), "size").ptr());
      if (PyErr_Occurred() != nullptr) throw py::error_already_set();
      opened_.identity = static_cast<uint64_t>(py::hash(attribute(object_.get(), "version")));
      cache_key_ = as_text(BorrowedBytes(attribute(object_.get(), "cache_key")).bytes());
    });
  }

 private:
  void fetch(uint64_t offset, std::span<uint8_t> into) override {
    ask("read", name(), [&] {
      const auto view = py::memoryview::from_memory(into.data(), std::ssize(into));
      // A traceback may keep the view for longer than the memory lives.
      const auto release = [](const py::memoryview* lent) {
        Py_XDECREF(PyObject_CallMethod(lent->ptr(), "release", nullptr));
        PyErr_Clear();
      };
      const std::unique_ptr<const py::memoryview, decltype(release)> lent(&view, release);
      call(attribute(object_.get(), "read_into"),
           py::make_tuple(offset, view, seconds_of(own_terms().timeout)));
    });
  }

  Kept object_;
};

/// A file that Python reads, with all that the core's own reads have.
class StoredFile {
 public:
  explicit StoredFile(const std::string& path) : number_(files_.add(path)) {}

  [[nodiscard]] uint64_t size() const { return files_.open(number_)->size(); }

  [[nodiscard]] py::bytes read(uint64_t offset, size_t count) const {
    const py::bytes bytes(nullptr, count);
    char* into = PyBytes_AS_STRING(bytes.ptr());
    without_gil([&] {
      const std::shared_ptr<const File> file = files_.open(number_);
      file->read(offset, into, count);
      file->check_unchanged();
    });
    return bytes;
  }

 private:
  FileSet files_;
  size_t number_;
};

/// For each of some samples, the bytes of its ranges that the sample before it does not have too.
void measure(const Source& source, int64_t first, std::span<int64_t> sizes) {
  std::vector<std::tuple<const void*, uint64_t, uint64_t>> before, now;
  int64_t size = 0;
  Recording recording([&](const File& file, uint64_t offset, uint64_t count) {
    const auto& range = now.emplace_back(file.identity().get(), offset, count);
    const bool again = now.size() <= before.size() && before[now.size() - 1] == range;
    if (!again) size += static_cast<int64_t>(count);
  });
  recording.for_sizes = true;
  const std::unique_ptr<Reader> reader = source.reader();
  for (int64_t i = first > 0 ? -1 : 0; i < std::ssize(sizes); ++i) {
    check_stop();
    size = 0;
    before.swap(now);
    now.clear();
    try {
      reader->will_need(first + i);
    } catch (const Error& error) {
      if (!error.skippable()) throw;
    }
    if (i >= 0) sizes[i] = size;
  }
}

/// On many threads, since a format may have to fetch its index to tell a range.
py::array stored_bytes(const std::shared_ptr<Source>& source) {
  constexpr size_t kThreads = 32, kFewest = 256;
  const auto sizes = std::make_shared<std::vector<int64_t>>(source->size());
  const size_t step = std::max(sizes->size() / kThreads + 1, kFewest);
  if (fetchers_of(*source) == 0) {
    without_gil([&] {
      in_parallel((sizes->size() + step - 1) / step, kThreads, [=](size_t part) {
        const auto rest = std::span(*sizes).subspan(part * step);
        measure(*source, static_cast<int64_t>(part * step),
                rest.first(std::min(step, rest.size())));
      });
    });
  }
  return to_array(*sizes);
}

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
        return seconds_of(earlier);
      },
      "seconds"_a);
  module.def("own_terms", [] {
    const Terms& terms = own_terms();
    return std::tuple(seconds_of(terms.timeout), terms.cache, terms.remote);
  });
  module.def(
      "set_own_terms",
      [](std::optional<double> seconds, std::shared_ptr<DiskCache> cache, bool remote) {
        own_terms() = {seconds ? Timeout(*seconds) : Timeout(), std::move(cache), remote};
      },
      "seconds"_a, "cache"_a, "remote"_a);
  module.def("stored_bytes", stored_bytes, "source"_a);
  py::class_<StoredFile>(module, "StoredFile")
      .def(py::init([](const std::string& path) {
             return without_gil([&] { return std::make_unique<StoredFile>(path); });
           }),
           "path"_a)
      .def_property_readonly("size", &StoredFile::size)
      .def("read", &StoredFile::read, "offset"_a, "count"_a);
  module.def("shut_down", [] {
    close_python();
    without_gil(freeze_threads_left_behind);
  });
}

}  // namespace safeio::bindings
