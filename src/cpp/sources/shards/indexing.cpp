#include "sources/shards/indexing.h"

#include <algorithm>

#include "sources/shards/cached_index.h"
#include "sources/shards/sidecar.h"
#include "sources/shards/stored_stream.h"
#include "storage/in_parallel.h"

namespace safeio::shards {
namespace {

class Indexer : public std::enable_shared_from_this<Indexer> {
 public:
  Indexer(std::shared_ptr<ShardSet> set, std::shared_ptr<DiskCache> cache)
      : set_(std::move(set)), cache_(std::move(cache), set_->opened), work_(set_->count()) {}

  void run(const KeptIndexes& kept) {
    for (size_t shard = 0; shard < work_.size() && !kept.saved.empty(); ++shard)
      try_saved(shard, kept);
    if (cache_.exists()) for_each_lacking(&Indexer::try_cache);
    if (const std::vector<size_t> shards = lacking(); kept.find_sidecars && !shards.empty()) {
      KeptIndexes::Sidecars found = kept.find_sidecars(shards);
      for (size_t i = 0; i < shards.size(); ++i) work_[shards[i]].sidecars = std::move(found.at(i));
      for_each_lacking(&Indexer::try_sidecars);
    }
    if (set_->kept.active()) fetch_lacking();
    // Processes that share a cache share this work too.
    for_each_lacking(&Indexer::scan_unless_claimed);
    for_each_lacking(&Indexer::await_or_scan);
    set_->firsts = {0};
    for (const Index& index : set_->indexes)
      set_->firsts.push_back(set_->firsts.back() + static_cast<int64_t>(index.size()));
    refuse_other_kinds();
    add_notices();
  }

 private:
  struct Work {
    bool done = false;
    std::vector<std::string> sidecars;
    std::string misfit;   ///< A sidecar that is of no use.
    uint64_t walked = 0;  ///< Bytes that were fetched for the index alone.
  };

  [[nodiscard]] std::vector<size_t> lacking() const {
    std::vector<size_t> shards;
    for (size_t shard = 0; shard < work_.size(); ++shard) {
      if (!work_[shard].done) shards.push_back(shard);
    }
    return shards;
  }

  void for_each_lacking(void (Indexer::*step)(size_t)) {
    const std::vector<size_t> shards = lacking();
    in_parallel(shards.size(), set_->opened->threads(),
                [self = shared_from_this(), step, shards](size_t i) { (*self.*step)(shards[i]); });
  }

  void accept(size_t shard, Index index) {
    index.shrink_to_fit();
    set_->indexes[shard] = std::move(index);
    work_[shard].done = true;
  }

  void try_saved(size_t shard, const KeptIndexes& kept) {
    const auto entry = kept.saved.find(set_->opened->key_of(shard));
    if (entry == kept.saved.end()) return;
    const Bytes saved = as_bytes(entry->second);
    if (std::optional<Index> index = Index::restored(saved)) accept(shard, std::move(*index));
  }

  void try_cache(size_t shard) {
    if (std::optional<Index> index = cache_.find(shard)) accept(shard, std::move(*index));
  }

  void try_sidecars(size_t shard) {
    Sidecar found = read_sidecar(*set_, shard, work_[shard].sidecars);
    (found.index ? set_->sidecars[shard] : work_[shard].misfit) = found.path;
    if (found.index) accept(shard, std::move(*found.index));
  }

  void fetch_lacking() {
    std::vector<std::pair<size_t, uint64_t>> blocks;
    for (size_t shard = 0; shard < work_.size(); ++shard) {
      const ShardFile& file = set_->file(shard);
      if (work_[shard].done || !file.remote()) continue;
      for (uint64_t start = 0; start < file.size; start += kLongestRequest)
        blocks.emplace_back(shard, start);
    }
    in_parallel(blocks.size(), kRemoteThreads, [set = set_, blocks](size_t i) {
      const auto [shard, start] = blocks[i];
      StoredStream(*set, shard)
          .keep(start, std::min(kLongestRequest, set->file(shard).size - start));
    });
  }

  void scan_unless_claimed(size_t shard) { scan_once(shard, false); }
  void await_or_scan(size_t shard) { scan_once(shard, true); }

  void scan_once(size_t shard, bool wait) {
    if (std::optional<Index> index = cache_.made_once(shard, wait, [&] { return scan(shard); }))
      accept(shard, std::move(*index));
  }

  Index scan(size_t shard) {
    const ShardFile& file = set_->file(shard);
    StoredStream stored(*set_, shard);
    InflatedStream inflated(stored, set_->bookmarks, shard);
    Window window;
    window.show(file.compressed ? static_cast<Stream&>(inflated) : stored);
    Index index = set_->format().scan(window, 0, set_->limits);
    if (file.remote() && !set_->kept.active()) work_[shard].walked = stored.bytes_read();
    if (file.compressed && inflated.ends_in_damage()) {
      uint64_t start = index.end();
      if (index.size() > 0 && index[index.size() - 1].damage != Damage::None) {
        start = index[index.size() - 1].start;
        index.drop_last();
      }
      index.add(start, start, Damage::Compression);
    }
    return index;
  }

  /// A file that makes no sense is a damaged shard only if others do.
  void refuse_other_kinds() const {
    const auto has_good = [](const Index& index) {
      return index.size() > 1 || (index.size() == 1 && index[0].damage == Damage::None);
    };
    if (std::ranges::any_of(set_->indexes, has_good)) return;
    for (size_t shard = 0; shard < set_->count(); ++shard) {
      const ShardFile& file = set_->file(shard);
      if (!file.doubt.empty() && (set_->indexes[shard].size() > 0 || file.size == 0))
        throw set_->opened->wrong_kind(file);
    }
  }

  /// Names the first shard that passes a test, and counts the others. Empty if there is none.
  template <class Test>
  [[nodiscard]] std::string those(const Test& test) const {
    std::string first;
    size_t others = 0;
    for (size_t shard = 0; shard < set_->count(); ++shard) {
      if (!test(shard)) continue;
      if (first.empty()) {
        first = set_->file(shard).path;
      } else {
        ++others;
      }
    }
    return others == 0 ? first : cat(first, " and ", with_commas(others), " more");
  }

  void add_notices() {
    const auto add = [&](const char* topic, const auto& test, const char* before,
                         const char* after) {
      if (const std::string names = those(test); !names.empty())
        set_->notices.push_back({topic, cat(before, names, after)});
    };
    add(
        "empty", [&](size_t shard) { return set_->indexes[shard].size() == 0; },
        "there is no sample in ", "");
    add(
        "compressed", [&](size_t shard) { return set_->file(shard).compressed; },
        "a compressed shard cannot seek, so it is inflated once to be counted, and is shuffled "
        "as one block; unpack ",
        " for a faster start and a better shuffle");
    uint64_t walked = 0, size = 0;
    for (size_t shard = 0; shard < set_->count(); ++shard) {
      const Work& work = work_[shard];
      walked += work.walked;
      size += work.walked > 0 ? set_->file(shard).size : 0;
      if (work.misfit.empty()) continue;
      set_->notices.push_back({"sidecar", cat(work.misfit,
                                              " does not match its shard, so it is ignored; "
                                              "`safeio index --force` writes a new one")});
    }
    add(
        "walk", [&](size_t shard) { return work_[shard].walked > 0; },
        2 * walked > size ? "the first epoch fetches the data twice, once to count the samples of "
                          : "it took a request a sample to count the samples of ",
        ", since they have no index and are larger than block_memory; cache_dir= keeps the index "
        "for later runs, and plain shards need no counting beside the sidecars of `safeio index`");
  }

  std::shared_ptr<ShardSet> set_;
  CachedIndexes cache_;
  std::vector<Work> work_;
};

}  // namespace

std::shared_ptr<ShardSet> index_shards(std::shared_ptr<const ShardFiles> opened, uint64_t memory,
                                       const Limits& limits, const KeptIndexes& kept) {
  auto set = std::make_shared<ShardSet>(std::move(opened), memory, limits);
  std::make_shared<Indexer>(set, kept.cache)->run(kept);
  return set;
}

}  // namespace safeio::shards
