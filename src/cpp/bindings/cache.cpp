// The disk cache. The contract is in _core/cache.pyi.

#include "bindings/bindings.h"

#include "image/jpeg/memory.h"
#include "storage/disk_cache.h"

namespace safeio::bindings {
namespace {

/// A claim that Python can give up at once, without waiting for its garbage collector.
struct Claim {
  std::optional<CacheLock> lock;
};

py::object find(const DiskCache& cache, const std::string& key, uint64_t offset,
                std::optional<size_t> count) {
  const std::optional<CacheEntry> entry = without_gil([&] { return cache.find(key); });
  if (!entry || offset > entry->size()) return py::none();
  const size_t wanted = count.value_or(entry->size() - offset);
  if (wanted == entry->size() && offset == 0) {
    py::bytes value(nullptr, wanted);
    auto* into = reinterpret_cast<uint8_t*>(PyBytes_AS_STRING(value.ptr()));
    if (!without_gil([&] { return entry->read_whole(into); })) return py::none();
    return {std::move(value)};
  }
  Scratch memory;
  const auto part = without_gil([&] { return entry->read(offset, wanted, memory); });
  if (!part) return py::none();
  return py::bytes(as_text(*part));
}

bool keep_value(DiskCache& cache, const std::string& key, const py::buffer& value) {
  const BorrowedBytes borrowed(value);
  const Bytes bytes = borrowed.bytes();
  return without_gil([&] { return cache.keep(key, {&bytes, 1}); });
}

std::optional<Claim> try_claim(DiskCache& cache, const std::string& key) {
  std::optional<CacheLock> lock = without_gil([&] { return cache.try_claim(key); });
  return lock ? std::optional(Claim{std::move(lock)}) : std::nullopt;
}

}  // namespace

void bind_cache(py::module_& module) {
  py::enum_<CacheKind>(module, "Kind")
      .value("DECODED", CacheKind::Decoded)
      .value("FETCHED", CacheKind::Fetched)
      .value("INDEX", CacheKind::Index)
      .value("ENTRY_POINTS", CacheKind::EntryPoints);
  py::class_<Claim>(module, "Claim").def("close", [](Claim& claim) { claim.lock.reset(); });
  py::class_<DiskCache, std::shared_ptr<DiskCache>>(module, "DiskCache")
      .def(py::init<const std::string&, std::optional<uint64_t>, std::string, CacheKind>(),
           "folder"_a, "size"_a, "data_set"_a, "kind"_a)
      .def("find", &find, "key"_a, "offset"_a = 0, "count"_a = py::none())
      .def("keep", &keep_value, "key"_a, "value"_a)
      .def("try_claim", &try_claim, "key"_a)
      .def_property_readonly("takes_more", &DiskCache::takes_more);
  py::class_<JpegStores, std::shared_ptr<JpegStores>>(module, "JpegStores")
      .def(py::init<std::shared_ptr<DiskCache>, std::shared_ptr<DiskCache>>(), "coefficients"_a,
           "entry_points"_a)
      .def(
          "join_ranks",
          [](JpegStores& stores, const std::string& name, uint64_t samples, uint64_t budget) {
            without_gil([&] { stores.among_ranks.join(name, samples, budget); });
          },
          "name"_a, "samples"_a, "budget"_a)
      .def_property_readonly("bytes_among_ranks", [](const JpegStores& stores) {
        return stores.among_ranks.bytes_used();
      });
}

}  // namespace safeio::bindings
