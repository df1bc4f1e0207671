#include "sources/shards/sidecar.h"

#include "sources/shards/stored_stream.h"

namespace safeio::shards {
namespace {

bool matches(const ShardSet& set, size_t shard, const Index& index) {
  const ShardFile& file = set.file(shard);
  const Format& format = set.format();
  if (file.remote() && file.size - index.end() <= format.longest_trailer()) return true;
  StoredStream stream(set, shard);
  Window window;
  window.show(stream);
  if (!file.remote() && index.size() > 0) {
    Record record;
    try {
      for (const size_t row : {size_t{0}, index.size() / 2, index.size() - 1})
        format.parse(window, index[row], set.limits, record);
    } catch (const Misplaced&) {
      return false;
    } catch (const Error& error) {
      if (!error.skippable()) throw;
    }
  }
  return format.scan(window, index.end(), set.limits).size() == 0;
}

}  // namespace

Sidecar read_sidecar(const ShardSet& set, size_t shard, std::span<const std::string> paths) {
  const ShardFile& about = set.file(shard);
  Sidecar found;
  if (about.compressed) return found;
  for (const std::string& path : paths) {
    const File file(path);
    found.path = path;
    constexpr uint64_t kSlack = 4096;
    if (file.size() > 2 * about.size + kSlack) continue;
    Scratch memory;
    uint8_t* bytes = memory.reserve(file.size());
    file.read(0, bytes, file.size());
    found.index = set.format().parse_sidecar({bytes, file.size()}, about.size);
    if (found.index && matches(set, shard, *found.index)) break;
    found.index.reset();
  }
  return found;
}

}  // namespace safeio::shards
