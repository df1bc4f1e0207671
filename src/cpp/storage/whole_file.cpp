#include "storage/whole_file.h"

#include "storage/errand.h"
#include "storage/retry.h"
#include "storage/wishes.h"

namespace safeio {
namespace {

std::shared_ptr<Storage> open_within(const std::string& path, uint64_t most) {
  const Waiting waiting(path);
  const OpeningSample opening;
  std::shared_ptr<Storage> storage = open_retrying(path);
  if (const uint64_t size = storage->stamp_on_opening().size; size > most)
    throw_past_limit(cat("the file has ", with_commas(size), " bytes"), "record_bytes", most);
  return storage;
}

void read_all(Storage& storage, uint8_t* into) {
  const uint64_t size = storage.stamp_on_opening().size;
  const Waiting waiting(storage.name(), size);
  if (read_retrying(storage, 0, into, size) < size) throw changed_file_error(storage.name());
}

}  // namespace

Bytes WholeFiles::read(uint64_t number, const std::string& path) {
  piece_ = nullptr;
  if (const Bytes bytes = Fetched::find({owner_, number}, piece_); !bytes.empty()) return bytes;
  if (may_block(path)) {
    const std::shared_ptr<Storage> storage = open_within(path, most_);
    const std::span bytes(scratch_.reserve(storage->stamp_on_opening().size),
                          storage->stamp_on_opening().size);
    read_all(*storage, bytes.data());
    return bytes;
  }
  piece_ = blocking(path, [path, most = most_] {
    const std::shared_ptr<Storage> storage = open_within(path, most);
    auto piece = std::make_shared<Piece>(storage->stamp_on_opening().size);
    read_all(*storage, piece->data);
    return piece;
  });
  return {piece_->data, piece_->size};
}

void WholeFiles::will_need(uint64_t number, const std::string& path) const {
  // Only a local file takes advice.
  if (Recording::active != nullptr || (!Fetched::filling() && is_url(path))) return;
  const std::shared_ptr<Storage> storage = open_within(path, most_);
  const uint64_t size = storage->stamp_on_opening().size;
  if (Fetched::filling()) {
    return Fetched::fetch({owner_, number}, size, [&](uint64_t offset, std::span<uint8_t> into) {
      if (offset != 0) throw changed_file_error(path);
      read_all(*storage, into.data());
    });
  }
  const Waiting waiting(path);
  storage->advise(0, size);
}

}  // namespace safeio
