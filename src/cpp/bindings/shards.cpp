#include "bindings/bindings.h"

#include <pybind11/functional.h>

#include "sources/shards/indexing.h"
#include "sources/shards/shard_source.h"
#include "sources/shards/survey.h"
#include "storage/disk_cache.h"

namespace safeio::bindings {
namespace {

using namespace shards;
using Strings = std::vector<std::string>;

py::list to_texts(const Strings& strings) {
  py::list texts;
  for (const std::string& text : strings) texts.append(to_text(text));
  return texts;
}

std::shared_ptr<ShardFiles> open_files(
    const Format& format, const std::vector<std::pair<std::string, std::string>>& named,
    std::optional<uint64_t> most_bytes) {
  std::vector<ShardFile> shards;
  shards.reserve(named.size());
  for (const auto& [path, version] : named)
    shards.push_back({path, version, most_bytes.value_or(UINT64_MAX)});
  return without_gil([&] { return ShardFiles::open(format, std::move(shards)); });
}

std::shared_ptr<ShardSet> make_set(const std::shared_ptr<ShardFiles>& opened, uint64_t memory,
                                   const Limits& limits, decltype(KeptIndexes::saved) saved,
                                   std::shared_ptr<DiskCache> cache,
                                   decltype(KeptIndexes::find_sidecars) find_sidecars) {
  const KeptIndexes kept{std::move(saved), std::move(cache), std::move(find_sidecars)};
  return without_gil([&] { return index_shards(opened, memory, limits, kept); });
}

py::dict saved_indexes(const ShardSet& set) {
  py::dict saved;
  for (size_t shard = 0; shard < set.count(); ++shard) {
    if (const std::string key = set.opened->key_of(shard); !key.empty())
      saved[py::bytes(key)] = py::bytes(as_text(set.indexes[shard].saved()));
  }
  return saved;
}

void bind_set(py::module_& module) {
  py::class_<ShardSet, std::shared_ptr<ShardSet>>(module, "ShardSet")
      .def(py::init(&make_set), "files"_a, "memory"_a, "limits"_a, "saved"_a = py::dict(),
           "cache"_a = py::none(), "find_sidecars"_a = py::none())
      .def("saved", saved_indexes)
      .def_readonly("firsts", &ShardSet::firsts)
      .def_property_readonly("sidecars", [](const ShardSet& set) { return to_texts(set.sidecars); })
      .def("damaged",
           [](const ShardSet& set) {
             std::vector<int64_t> positions;
             for (size_t shard = 0; shard < set.count(); ++shard) {
               for (size_t row = 0; row < set.indexes[shard].size(); ++row) {
                 if (set.indexes[shard][row].damage != Damage::None)
                   positions.push_back(set.firsts[shard] + static_cast<int64_t>(row));
               }
             }
             return positions;
           })
      .def(
          "sidecar",
          [](const ShardSet& set, size_t shard) {
            return py::bytes(set.format().sidecar(set.indexes.at(shard)));
          },
          "shard"_a)
      .def("blocks",
           [](const ShardSet& set) {
             const std::vector<int64_t> starts = set.block_starts();
             return py::make_tuple(to_array(starts), set.window());
           })
      .def(
          "survey",
          [](const ShardSet& set, const std::vector<Wish>& wishes) {
            const Schema schema = without_gil([&] { return survey(set, wishes); });
            Strings lacking;
            for (const Wish& wish : schema.lacking) lacking.push_back(wish.name);
            return py::make_tuple(schema.columns, to_texts(schema.parts), to_texts(lacking));
          },
          "wishes"_a);
}

}  // namespace

void bind_shards(py::module_& module) {
  py::class_<Format, std::unique_ptr<Format, py::nodelete>>(module, "Format")
      .def(
          "starts",
          [](const Format& format, const py::buffer& start) {
            constexpr size_t kEnough = 512;
            const BorrowedBytes borrowed(start);
            return format.starts(borrowed.bytes()) ||
                   format.starts(inflate_start(borrowed.bytes(), kEnough));
          },
          "start"_a);
  module.attr("TAR") = py::cast(&tar_format(), py::return_value_policy::reference);
  module.attr("TFRECORD") = py::cast(&tfrecord_format(), py::return_value_policy::reference);

  py::class_<Wish>(module, "Wish")
      .def(py::init<std::string, Strings, bool, bool>(), "name"_a, "parts"_a, "optional"_a,
           "varying"_a);
  py::class_<shards::Column>(module, "Column")
      .def_readonly("field", &shards::Column::field)
      .def_readonly("text", &shards::Column::text);

  py::class_<ShardFiles, std::shared_ptr<ShardFiles>>(module, "ShardFiles")
      .def(py::init(&open_files), "format"_a, "shards"_a, "most_bytes"_a = py::none())
      .def_property_readonly("compressed", [](const ShardFiles& files) {
        std::vector<bool> compressed;
        compressed.reserve(files.shards.size());
        for (const ShardFile& shard : files.shards) compressed.push_back(shard.compressed);
        return compressed;
      });
  bind_set(module);

  py::class_<ShardSource, Source, std::shared_ptr<ShardSource>>(module, "ShardSource")
      .def(py::init<std::shared_ptr<ShardSet>, std::vector<shards::Column>>(), "shards"_a,
           "columns"_a)
      .def(
          "keys",
          [](const ShardSource& source, const Flat<int64_t>& index) {
            const std::span positions(index.data(), static_cast<size_t>(index.size()));
            for (const int64_t position : positions) {
              require_index(source, position);
            }
            return to_texts(without_gil([&] { return source.keys(positions); }));
          },
          "positions"_a);
}

}  // namespace safeio::bindings
