#include "sources/hdf5/virtual.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "sources/hdf5/conversion.h"
#include "sources/hdf5/mappings.h"

namespace safeio::hdf5 {
namespace {

class Mappings : public Assembly {
 public:
  explicit Mappings(std::vector<Mapping> mappings) : mappings_(std::move(mappings)) {}

  void read(const Dataset& dataset, const Box& box, const Target& target,
            Workbench& bench) const override {
    const uint64_t size = dataset.type.size, count = volume(box.count);
    std::vector<std::pair<const Mapping*, std::vector<Selection::Run>>> parts;
    std::vector<Selection::Run> all;
    for (const Mapping& mapping : mappings_) {
      if (!mapping.to.touches(box)) continue;
      auto& runs = parts.emplace_back(&mapping, 0).second;
      mapping.to.add_runs(box, runs);
      all.insert(all.end(), runs.begin(), runs.end());
    }
    const bool direct = target.into == nullptr || is_dense(box.count, target.steps, size);
    Buffer own(direct ? 0 : count * size);
    const Dims steps = steps_of(box.count, size);
    const Target dense{direct ? target.into : own.data(), steps, target.keep};
    if (!cover(all, count)) dataset.read_fill(box, dense, bench, true);
    for (const auto& [mapping, runs] : parts) read_runs(dataset.type, *mapping, runs, dense, bench);
    if (!direct) copy_box(own.data(), steps, {Dims(steps.size()), box.count}, target, size);
  }

 private:
  static bool cover(std::vector<Selection::Run>& runs, uint64_t count) {
    std::ranges::sort(runs, {}, &Selection::Run::in_box);
    uint64_t reached = 0;
    for (const Selection::Run& run : runs) {
      if (run.in_box <= reached) reached = std::max(reached, run.in_box + run.count);
    }
    return reached == count;
  }

  /// Runs that follow each other in the source are read together, and then dealt out.
  static void read_runs(const Datatype& type, const Mapping& mapping,
                        std::span<const Selection::Run> runs, const Target& dense,
                        Workbench& bench) {
    Buffer joined;
    for (size_t taken = 0; !runs.empty(); runs = runs.subspan(taken)) {
      uint64_t count = 0;
      for (taken = 0; taken < runs.size() && runs[taken].number == runs[0].number + count; ++taken)
        count += runs[taken].count;
      const bool scattered = taken > 1 && dense.into != nullptr;
      if (scattered) joined.resize(count * type.size);
      uint8_t* into = dense.into == nullptr ? nullptr
                      : scattered           ? joined.data()
                                            : dense.into + runs[0].in_box * type.size;
      mapping.from.for_boxes(runs[0].number, count, [&](const Box& box) {
        read_source(type, *mapping.source, box, into, dense.keep, bench);
        if (into != nullptr) into += volume(box.count, type.size);
      });
      for (size_t i = 0; scattered && i < taken; ++i) {
        std::memcpy(dense.into + runs[i].in_box * type.size,
                    &joined[(runs[i].number - runs[0].number) * type.size],
                    runs[i].count * type.size);
      }
    }
  }

  static void read_source(const Datatype& type, const Dataset& source, const Box& box,
                          uint8_t* into, bool keep, Workbench& bench) {
    const Dims steps = steps_of(box.count, source.type.size);
    try {
      if (into == nullptr || source.type == type)
        return source.read(box, {into, steps, keep}, bench);
      const uint64_t count = volume(box.count);
      Buffer stored(count * source.type.size);
      source.read(box, {stored.data(), steps, keep}, bench);
      convert_elements(source.type, stored.data(), count, type, into);
    } catch (Error& error) {
      error.at({.path = source.path, .dataset = source.name});
      throw;
    }
  }

  std::vector<Mapping> mappings_;
};

}  // namespace

std::shared_ptr<const Assembly> open_mappings(Tree& tree, Dataset& dataset, uint64_t depth) {
  if (depth >= tree.deepest()) throw_past_limit("virtual datasets nest", "nesting", tree.deepest());
  return std::make_shared<Mappings>(find_mappings(tree, dataset, depth));
}

}  // namespace safeio::hdf5
