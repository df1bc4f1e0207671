#include "sources/shards/inflater.h"

#include <algorithm>

namespace safeio::shards {
namespace {

void start_inflating(z_stream& stream) {
  constexpr int kGzipOrZlib = 32;
  if (inflateInit2(&stream, MAX_WBITS + kGzipOrZlib) != Z_OK) throw std::bad_alloc();
}

}  // namespace

std::vector<uint8_t> inflate_start(Bytes start, size_t most) {
  std::vector<uint8_t> inflated(most);
  z_stream stream{.next_in = const_cast<uint8_t*>(start.data()),
                  .avail_in = static_cast<uInt>(start.size()),
                  .next_out = inflated.data(),
                  .avail_out = static_cast<uInt>(most)};
  start_inflating(stream);
  inflate(&stream, Z_SYNC_FLUSH);
  inflateEnd(&stream);
  inflated.resize(most - stream.avail_out);
  return inflated;
}

Inflater::Inflater() { start_inflating(stream_); }

Inflater::Inflater(const Inflater& other)
    : read_(other.read_ - other.stream_.avail_in),
      offset_(other.offset_),
      between_members_(other.between_members_),
      ended_(other.ended_),
      damaged_(other.damaged_) {
  if (inflateCopy(&stream_, const_cast<z_stream*>(&other.stream_)) != Z_OK) throw std::bad_alloc();
  stream_.avail_in = 0;
}

bool Inflater::refill(Stream& stored) {
  constexpr size_t kFirstRead = 128 << 10;
  last_read_ = std::min(std::max(2 * last_read_, kFirstRead), stored.longest_read());
  stream_.next_in = input_.reserve(last_read_);
  stream_.avail_in = static_cast<uInt>(stored.read(read_, stream_.next_in, last_read_));
  read_ += stream_.avail_in;
  return stream_.avail_in > 0;
}

size_t Inflater::inflate(Stream& stored, std::span<uint8_t> into) {
  stream_.next_out = into.data();
  stream_.avail_out = static_cast<uInt>(into.size());
  while (stream_.avail_out > 0 && !ended_) {
    const bool has_input = stream_.avail_in > 0 || refill(stored);
    if (between_members_) {
      // Another member may follow, after zeros that a tape has added.
      for (; stream_.avail_in > 0 && *stream_.next_in == 0; --stream_.avail_in) ++stream_.next_in;
      ended_ = !has_input;
      if (stream_.avail_in == 0) continue;
      inflateReset(&stream_);
    }
    const int result = ::inflate(&stream_, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    between_members_ = result == Z_STREAM_END;
    ended_ = damaged_ = result != Z_OK && !between_members_;
  }
  const size_t count = into.size() - stream_.avail_out;
  offset_ += count;
  return count;
}

}  // namespace safeio::shards
