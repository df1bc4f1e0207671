#include "sources/shards/shard_files.h"

#include <algorithm>
#include <array>

#include "io/sniff.h"
#include "sources/shards/inflater.h"
#include "storage/in_parallel.h"

namespace safeio::shards {
namespace {

constexpr size_t kHeadBytes = 2048;

/// A local file's version, as the cache knows it.
std::string version_of(const File& file) {
  const Stamp& stamp = file.storage()->stamp_on_opening();
  return cat(stamp.identity, ' ', stamp.size, ' ', stamp.modified_ns, ' ', stamp.changed_ns);
}

void look_at(ShardFiles& all, ShardFile& shard) {
  const Format& format = *all.format;
  shard.number = all.files.add(shard.path);
  const std::shared_ptr<const File> file = all.files.open(shard.number);
  shard.size = std::min(shard.size, file->size());
  if (!shard.remote()) shard.version = version_of(*file);
  std::array<uint8_t, kHeadBytes> memory{};
  Bytes head(memory.data(), std::min<uint64_t>(shard.size, kHeadBytes));
  file->read(0, memory.data(), head.size());
  if (format.starts(head)) return;

  const std::vector<uint8_t> inflated = inflate_start(head, kHeadBytes);
  const bool gzip = as_text(head).starts_with("\x1F\x8B\x08");
  if (gzip || format.starts(inflated)) {
    shard.compressed = true;
    if (format.starts(inflated)) return;
    if (!inflated.empty()) head = inflated;
  }
  shard.doubt = describe(head);
  if (shard.compressed && inflated.empty()) return;
  if (shard.compressed) shard.doubt += ", compressed by gzip";
  // A tar whose first header is damaged still has that header's magic word.
  constexpr size_t kMagic = 257;
  const bool damaged_tar = &format == &tar_format() && head.size() > kMagic &&
                           as_text(head).substr(kMagic).starts_with("ustar");
  if (tfrecord_format().starts(head)) {
    shard.doubt = tfrecord_format().words().file;
  } else if (identify(head) == Content::Unknown || damaged_tar) {
    return;
  }
  Error error = all.wrong_kind(shard);
  if (tar_format().starts(head)) error.hint = "use safeio.TarSource";
  if (tfrecord_format().starts(head)) error.hint = "use safeio.TFRecordSource";
  if (identify(head) == Content::Compressed)
    error.hint = "unpack it first, since only gzip and zlib are read";
  throw std::move(error);
}

}  // namespace

std::shared_ptr<ShardFiles> ShardFiles::open(const Format& format, std::vector<ShardFile> shards) {
  auto all = std::make_shared<ShardFiles>();
  all->format = &format;
  all->shards = std::move(shards);
  in_parallel(all->shards.size(), all->threads(),
              [all](size_t shard) { look_at(*all, all->shards[shard]); });
  return all;
}

size_t ShardFiles::threads() const {
  return std::ranges::any_of(shards, &ShardFile::remote) ? kRemoteThreads : kLocalThreads;
}

std::string ShardFiles::key_of(size_t shard) const {
  const std::string& version = shards[shard].version;
  return version.empty() ? "" : cat("index 1 of ", format->words().file, ' ', version);
}

Error ShardFiles::wrong_kind(const ShardFile& shard) const {
  return Error(ErrorKind::Format,
               cat("expected ", format->words().file, ", but found ", shard.doubt),
               "check the path, and that the file was copied whole")
      .at({.path = shard.path});
}

}  // namespace safeio::shards
