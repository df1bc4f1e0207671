#include "sources/hdf5/mappings.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "sources/hdf5/conversion.h"
#include "sources/hdf5/format/heaps.h"
#include "sources/hdf5/other_files.h"

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kMapping = "mapping of a virtual dataset";

struct Entry {
  std::string file, name;
  StoredSelection from, to;
  std::shared_ptr<const Dataset> source;
};

std::vector<Entry> read_entries(Access& access, const Dataset& dataset) {
  constexpr uint8_t kFileAsBefore = 1, kNameAsBefore = 2, kSameFile = 4;
  const Volume& volume = dataset.handle.volume;
  const Cursor id(dataset.layout.bytes, volume.widths, kMapping);
  if (Cursor(id).address() == kNone) return {};
  const Extent extent = find_in_global_heap(access, volume, id);
  const Buffer bytes = access.read(volume, extent.address, extent.size, kMapping);
  verify_checksum(bytes, kMapping);
  Cursor at(bytes, volume.widths, kMapping);
  const unsigned version = at.version(0, 1);
  std::vector<Entry> entries;
  const auto name = [&](bool as_before, std::string Entry::* which) {
    if (!as_before) return std::string(at.text());
    const uint64_t earlier = at.length();
    at.require(earlier < entries.size() && (entries[earlier].*which).size() <= 4096,
               "a name is missing");
    return entries[earlier].*which;
  };
  for (uint64_t left = at.length(); left > 0; --left) {
    const uint8_t flags = version > 0 ? at.byte() : 0;
    entries.push_back(
        {(flags & kSameFile) != 0 ? "." : name((flags & kFileAsBefore) != 0, &Entry::file),
         name((flags & kNameAsBefore) != 0, &Entry::name), StoredSelection(at),
         StoredSelection(at)});
  }
  return entries;
}

/// Puts `number` for "%b", and undoes the doubling of '%'.
std::string spelled(std::string name, uint64_t number) {
  for (size_t at = name.find('%'); at != std::string::npos; at = name.find('%', at + 1))
    name.replace(at, 2, name.compare(at, 2, "%b") == 0 ? std::to_string(number) : "%");
  return name;
}

class Finder {
 public:
  Finder(Tree& tree, Dataset& dataset, uint64_t depth)
      : tree_(tree), dataset_(dataset), depth_(depth) {}

  void add(Entry entry) {
    Slab* to = entry.to.endless();
    if (to != nullptr && entry.from.endless() == nullptr) return add_series(entry);
    entry.source = open(entry, 0, true);
    if (Slab* from = entry.from.endless(); from != nullptr && to != nullptr) {
      const auto axis = static_cast<size_t>(from - entry.from.pieces[0].data());
      const Dims& shape = entry.source->shape();
      to->length = from->length = axis < shape.size() ? from->below(shape[axis]) : 0;
      extend(entry.to, *to);
    }
    entries_.push_back(std::move(entry));
  }

  std::vector<Mapping> finish() {
    for (const size_t axis : endless_) {
      uint64_t& side = dataset_.space.shape[axis] = 0;
      for (const Entry& entry : entries_) {
        for (const auto& piece : entry.to.pieces) {
          if (axis < piece.size() && piece[axis].length > 0)
            side = std::max(side, piece[axis].coordinate(piece[axis].length - 1) + 1);
        }
      }
    }
    std::vector<Mapping> mappings;
    for (const Entry& entry : entries_) {
      auto to = Selection::within(entry.to, dataset_.shape());
      auto from = Selection::within(entry.from, entry.source->shape());
      if (!to) throw_damaged(kMapping, "it lies outside the dataset");
      if (!from || from->size() != to->size()) {
        throw blamed(
            Error(ErrorKind::Schema, "the dataset no longer has the shape that was mapped"),
            entry.source->path, entry.source->name);
      }
      note(*entry.source);
      mappings.push_back({*std::move(to), *std::move(from), entry.source});
    }
    return mappings;
  }

 private:
  /// A name with "%b" stands for the sources 0, 1, 2..., as far as they exist.
  void add_series(const Entry& entry) {
    if (spelled(entry.file + entry.name, 0) == spelled(entry.file + entry.name, 1))
      throw_damaged(kMapping, "it is endless, but its source is not");
    for (uint64_t number = 0;; ++number) {
      Entry one = entry;
      one.source = open(entry, number, false);
      Slab& to = *one.to.endless();
      to.start += number * to.stride;
      to.length = one.source ? to.block : 0;
      extend(one.to, to);
      if (!one.source) return;
      entries_.push_back(std::move(one));
    }
  }

  /// Makes the side that `slab` lies along depend on the sources.
  void extend(const StoredSelection& to, const Slab& slab) {
    const auto axis = static_cast<size_t>(&slab - to.pieces[0].data());
    if (axis >= dataset_.shape().size()) throw_damaged(kMapping, "it lies outside the dataset");
    endless_.insert(axis);
  }

  std::shared_ptr<const Dataset> open(const Entry& entry, uint64_t number, bool required) {
    const std::string name = spelled(entry.name, number);
    const std::string path = entry.file == "." ? dataset_.path
                                               : find_beside(spelled(entry.file, number),
                                                             dataset_.path, "HDF5_VDS_PREFIX");
    bool present = false;
    try {
      const Handle root = tree_.root(path);
      present = true;
      const auto [node, rest] = tree_.find(root, name);
      if (!node->has_data || !rest.empty()) {
        if (!required) return nullptr;
        throw Error(ErrorKind::Schema, cat("the file has no dataset ", quote(name)));
      }
      const auto key = node->object.handle.key();
      if (!tree_.sources.contains(key)) {
        auto source = std::make_shared<Dataset>(tree_.access, node->object, name);
        source->prepare(tree_, depth_ + 1);
        tree_.sources.emplace(key, std::move(source));
      }
      const auto& source = tree_.sources[key];
      if (source->space.null || !converts(source->type, dataset_.type))
        throw Error(ErrorKind::Schema, "the dataset does not have the type that was mapped");
      return source;
    } catch (const Error& error) {
      if (!required && !present && error.kind == ErrorKind::MissingFile) return nullptr;
      throw blamed(error, path, name);
    }
  }

  [[nodiscard]] Error blamed(Error error, const std::string& path, const std::string& name) const {
    if (depth_ == 0)
      error.cause += cat("; the virtual dataset ", quote(dataset_.name), " of ", dataset_.path,
                         " takes data from there");
    return std::move(error).at({.path = path, .dataset = name});
  }

  void note(const Dataset& source) {
    dataset_.fan_out += source.fan_out;
    if (dataset_.fan_out > 1 << 24)
      throw Error(ErrorKind::Limit, "the virtual dataset has over 16 million sources, with theirs");
    // A source with fewer axes is taken to be one of a stack.
    const Dims& chunk = source.filters.empty() ? source.source_chunk : source.layout.chunk;
    Dims& largest = dataset_.source_chunk;
    if (!chunk.empty()) largest.resize(dataset_.shape().size(), 1);
    for (size_t i = 1; i <= std::min(chunk.size(), largest.size()); ++i)
      largest[largest.size() - i] = std::max(largest[largest.size() - i], chunk[chunk.size() - i]);
  }

  Tree& tree_;
  Dataset& dataset_;
  uint64_t depth_;
  std::vector<Entry> entries_;
  std::set<size_t> endless_;
};

}  // namespace

std::vector<Mapping> find_mappings(Tree& tree, Dataset& dataset, uint64_t depth) {
  Finder finder(tree, dataset, depth);
  for (Entry& entry : read_entries(tree.access, dataset)) finder.add(std::move(entry));
  return finder.finish();
}

}  // namespace safeio::hdf5
