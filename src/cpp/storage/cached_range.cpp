#include "storage/cached_range.h"

#include <algorithm>
#include <bit>

#include "storage/crew.h"
#include "storage/disk_cache.h"
#include "storage/terms.h"

namespace safeio {
namespace {

using namespace std::chrono_literals;

// The grid is part of the cache's format: with another, every entry would be a miss.
constexpr uint64_t kSmallestCell = 64 << 10, kLargestCell = 512 << 10, kCellsInSmallObject = 16;
constexpr uint64_t kSmallestEntry = 4096;  // A walk over headers would leave a file for each.
constexpr size_t kMostClaims = 16;         // Each takes a descriptor.

struct Range {
  uint64_t start, end;
};

/// One read, as the entries that hold it.
class Reading {
 public:
  Reading(const CachedObject& object, uint64_t offset, std::span<uint8_t> into)
      : object_(object), wanted_{offset, offset + into.size()}, into_(into.data()) {}

  /// Copies what is wanted of an entry, if the cache has it.
  bool load(const Range& entry) {
    const std::optional<CacheEntry> found = object_.cache.find(key_of(entry));
    if (!found || found->size() != entry.end - entry.start) return false;
    const Range part = wanted_of(entry);
    if (part.end - part.start == found->size()) return found->read_whole(place_of(part));
    const auto bytes = found->read(part.start - entry.start, part.end - part.start, memory_);
    if (bytes) std::ranges::copy(*bytes, place_of(part));
    return bytes.has_value();
  }

  /// Fetches the entries that nobody else is fetching, and waits for the others.
  void complete(std::vector<Range> entries) {
    // Whoever has the claim may hang, or have been stopped.
    const auto patience = std::min<Timeout::value_type>(60s, own_terms().timeout.value_or(1h) / 4);
    for (const auto start = Clock::now(); !entries.empty();) {
      const bool alone = !object_.cache.takes_more() || Clock::now() - start > patience;
      std::vector<Range> awaited;
      for (const Range& entry : entries) {
        std::optional<CacheLock> claim =
            alone ? std::nullopt : object_.cache.try_claim(key_of(entry));
        if (load(entry)) continue;
        if (!claim && !alone) {
          awaited.push_back(entry);
          continue;
        }
        if (!run_.empty() && (run_.back().end != entry.start || claims_.size() == kMostClaims))
          fetch_run();
        run_.push_back(entry);
        if (claim) claims_.push_back(*std::move(claim));
      }
      fetch_run();
      entries = std::move(awaited);
      if (entries.empty()) return;
      std::this_thread::sleep_for(5ms);
      if (crew_role()) check_stop();
    }
  }

 private:
  void fetch_run() {
    if (run_.empty()) return;
    const Range all{run_.front().start, run_.back().end}, part = wanted_of(all);
    const bool kept = !claims_.empty(),
               wider = kept && (all.start < part.start || all.end > part.end);
    const Range got = wider ? all : part;
    uint8_t* bytes = wider ? memory_.reserve(all.end - all.start) : place_of(part);
    object_.fetch(got.start, {bytes, got.end - got.start});
    if (wider) std::memcpy(place_of(part), bytes + (part.start - all.start), part.end - part.start);
    for (const Range& entry : kept ? std::span(run_) : std::span<Range>()) {
      const Bytes value(bytes + (entry.start - all.start), entry.end - entry.start);
      object_.cache.keep(key_of(entry), {&value, 1});
    }
    run_.clear();
    claims_.clear();
  }

  [[nodiscard]] std::string key_of(const Range& entry) const {
    return cat(object_.key, entry.start, '-', entry.end);
  }
  [[nodiscard]] Range wanted_of(const Range& range) const {
    return {std::max(range.start, wanted_.start), std::min(range.end, wanted_.end)};
  }
  uint8_t* place_of(const Range& part) { return into_ + (part.start - wanted_.start); }

  const CachedObject& object_;
  Range wanted_;
  uint8_t* into_;
  Scratch memory_;
  std::vector<Range> run_;  ///< Neighbours that one request is to fetch.
  std::vector<CacheLock> claims_;
};

}  // namespace

void read_through_cache(const CachedObject& object, uint64_t offset, std::span<uint8_t> into,
                        bool bulk) {
  const uint64_t end = offset + into.size();
  const uint64_t cell = object.size <= kLargestCell
                            ? object.size
                            : std::clamp(std::bit_ceil(object.size / kCellsInSmallObject),
                                         kSmallestCell, kLargestCell);
  Reading reading(object, offset, into);
  std::vector<Range> missing;
  for (uint64_t start = offset / cell * cell; start < end; start += cell) {
    const Range entry{start, std::min(start + cell, object.size)};
    if (!reading.load(entry)) missing.push_back(entry);
  }
  if (missing.empty()) return;
  if (bulk || into.size() >= 8 * cell || into.size() == object.size)
    return reading.complete(std::move(missing));
  if (into.size() < kSmallestEntry) return object.fetch(offset, into);
  if (!reading.load({offset, end})) reading.complete({{offset, end}});
}

}  // namespace safeio
