#include "sources/shards/stored_stream.h"

#include <algorithm>

#include "storage/crew.h"
#include "storage/remote.h"

namespace safeio::shards {

size_t StoredStream::longest_read() const {
  constexpr size_t kLongestLocalRead = 256 << 10;
  return set_.file(shard_).remote() ? kLongestRequest : kLongestLocalRead;
}

const File& StoredStream::file() {
  if (!file_) file_ = set_.opened->files.open(set_.file(shard_).number);
  return *file_;
}

void StoredStream::read_file(uint64_t offset, uint8_t* into, size_t count) {
  file().read(offset, into, count);
  file().check_unchanged();
  bytes_read_ += count;
}

size_t StoredStream::read(uint64_t offset, uint8_t* into, size_t count) {
  const uint64_t size = set_.file(shard_).size;
  count = std::min(count, size - std::min(offset, size));
  if (!keeps_ && count > 0) read_file(offset, into, count);
  std::shared_ptr<const Piece> owner;
  for (size_t done = 0; keeps_ && done < count;) {
    const Bytes bytes = kept_at(offset + done, count - done, owner);
    const size_t taken = std::min(bytes.size(), count - done);
    std::memcpy(into + done, bytes.data(), taken);
    done += taken;
  }
  return count;
}

Bytes StoredStream::kept_at(uint64_t offset, size_t count, std::shared_ptr<const Piece>& owner) {
  Bytes bytes = set_.kept.find(shard_, offset, owner);
  if (!bytes.empty()) return bytes;
  bytes = Fetched::find({file().identity().get(), 0, offset}, owner);
  if (bytes.empty()) {
    const auto piece = std::make_shared<Piece>(count);
    read_file(offset, piece->data, count);
    bytes = {piece->data, count};
    owner = piece;
  }
  set_.kept.add(shard_, offset - (bytes.data() - owner->data), owner);
  return bytes;
}

void StoredStream::will_need(const Span& span) {
  const uint64_t start = keeps_ ? set_.kept.reach(shard_, span.start, span.end) : span.start;
  if (start < span.end) file().will_need(start, span.end - start);
}

void StoredStream::keep(uint64_t offset, size_t count) {
  const auto piece = std::make_shared<Piece>(count);
  if (const auto remote = std::dynamic_pointer_cast<RemoteStorage>(file().storage())) {
    const Waiting waiting(remote->name(), count);
    remote->read_bulk(offset, {piece->data, count});
  } else {
    read_file(offset, piece->data, count);
  }
  set_.kept.add(shard_, offset, piece);
}

}  // namespace safeio::shards
