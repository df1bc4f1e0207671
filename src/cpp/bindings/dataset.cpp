// A source whose samples Python makes. The contract is in _core/memory.pyi.

#include <algorithm>

#include "bindings/memory.h"
#include "bindings/python_calls.h"
#include "sources/fetching.h"
#include "storage/errand.h"
#include "storage/fetched.h"

namespace safeio::bindings {
namespace {

/// What one call gave: its fields back to back, or its failure. So a bad item is asked for once.
struct Item : Piece {
  explicit Item(size_t bytes) : Piece(std::max<size_t>(bytes, 1)) {}

  std::vector<Bytes> values;
  std::optional<Error> failure;
};

/// All that a call needs, since one that hangs may outlive the source.
struct Supplier {
  /// Waits for the GIL and for the user's code, so never call it on a worker.
  std::shared_ptr<Item> get(int64_t position, PythonThread* thread = nullptr) const {
    std::shared_ptr<Item> item;
    with_python(
        [&] {
          if (thread != nullptr) thread->keep();
          const py::object reply = call(function.get(), py::make_tuple(position));
          item = py::isinstance<py::list>(reply) ? good(reply) : bad(reply);
        },
        [](const py::error_already_set& raised) {
          return Error(ErrorKind::Config, cat("the dataset raised ", describe_exception(raised)));
        });
    return item;
  }

  [[nodiscard]] std::shared_ptr<Item> good(const py::list& values) const {
    size_t bytes = 0;
    for (const py::handle value : values) bytes += py::len(value);
    if (bytes > most_bytes) {
      throw_past_limit(cat("the item has ", with_commas(bytes), " bytes"), "record_bytes",
                       most_bytes);
    }
    auto item = std::make_shared<Item>(bytes);
    uint8_t* into = item->data;
    for (const py::handle value : values) {
      uint8_t* end = std::ranges::copy(BorrowedBytes(value).bytes(), into).out;
      item->values.emplace_back(std::exchange(into, end), end);
    }
    return item;
  }

  static std::shared_ptr<Item> bad(const py::object& reply) {
    const auto [kind, cause, hint, path, number, origin] =
        reply.cast<std::tuple<ErrorKind, std::string, std::string, std::optional<std::string>, int,
                              py::object>>();
    auto item = std::make_shared<Item>(0);
    Error& error = item->failure.emplace(kind, cause, hint);
    error.where.path = path;
    error.error_number = number;
    if (!origin.is_none()) error.origin = keep(origin);
    return item;
  }

  Kept function;
  std::string name;
  uint64_t most_bytes;
};

class DatasetReader final : public Reader {
 public:
  DatasetReader(const Source& source, std::shared_ptr<const Supplier> supplier)
      : source_(source), supplier_(std::move(supplier)) {}

  void read(int64_t position, Sample& sample) override {
    if (Fetched::find(address(position), held_).empty()) {
      held_ = std::any_cast<std::shared_ptr<Item>>(hand_over(
          supplier_->name,
          [position, supplier = supplier_] { return std::any(supplier->get(position)); }));
    }
    const auto& item = static_cast<const Item&>(*held_);
    if (item.failure) throw Error(*item.failure);
    for (size_t i = 0; i < source_.fields().size(); ++i) {
      const Field& field = source_.fields()[i];
      const Bytes bytes = item.values.at(i);
      if (field.varies()) {
        sample.values[i].bytes = bytes;
      } else if (bytes.size() == field.unit_bytes()) {
        std::ranges::copy(bytes, sample.values[i].into);
      } else {
        throw Error(ErrorKind::Internal, "an item does not fit its field");
      }
    }
  }

  void will_need(int64_t position) override {
    if (!Fetched::filling()) return;
    const Waiting waiting(supplier_->name);
    Fetched::keep(address(position), supplier_->get(position, &thread_));
  }

 private:
  [[nodiscard]] Address address(int64_t position) const {
    return {&source_, static_cast<uint64_t>(position)};
  }

  const Source& source_;
  std::shared_ptr<const Supplier> supplier_;
  std::shared_ptr<const Piece> held_;
  PythonThread thread_;
};

class DatasetSource final : public FetchingSource {
 public:
  DatasetSource(Supplier supplier, int64_t size, std::vector<Field> fields, size_t threads,
                const Limits& limits)
      : FetchingSource(limits),
        supplier_(std::make_shared<Supplier>(std::move(supplier))),
        size_(size),
        threads_(threads) {
    fields_ = std::move(fields);
  }

  [[nodiscard]] int64_t size() const override { return size_; }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override {
    return std::make_unique<DatasetReader>(*this, supplier_);
  }
  [[nodiscard]] Location locate(int64_t position) const override { return {.record = position}; }
  [[nodiscard]] size_t fetchers() const override { return threads_; }

 private:
  std::shared_ptr<const Supplier> supplier_;
  int64_t size_;
  size_t threads_;
};

}  // namespace

void bind_dataset(py::module_& module) {
  py::enum_<ErrorKind>(module, "Failure", py::module_local())
      .value("DATA", ErrorKind::Data)
      .value("SCHEMA", ErrorKind::Schema)
      .value("MISSING_FILE", ErrorKind::MissingFile)
      .value("STORAGE", ErrorKind::Storage);

  module.def(
      "dataset",
      [](py::object supply, std::string name, int64_t size, const py::list& forms, size_t threads,
         const Limits& limits) -> std::shared_ptr<Source> {
        std::vector<Field> fields;
        for (const py::handle form : forms) fields.push_back(to_field(form));
        return std::make_shared<DatasetSource>(
            Supplier{keep(std::move(supply)), std::move(name), limits.record_bytes}, size,
            std::move(fields), threads, limits);
      },
      "supply"_a, "name"_a, "size"_a, "forms"_a, "threads"_a, "limits"_a);
}

}  // namespace safeio::bindings
