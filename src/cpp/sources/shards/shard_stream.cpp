#include "sources/shards/shard_stream.h"

#include <algorithm>

namespace safeio::shards {

const Stream& ShardStream::plain() const {
  return set_.file(shard_).compressed ? static_cast<const Stream&>(inflated_) : stored_;
}

size_t ShardStream::read(uint64_t offset, uint8_t* into, size_t count) {
  if (!set_.file(shard_).compressed) return stored_.read(offset, into, count);
  const Block block = block_at(offset);
  const uint8_t* bytes = offset < block.end ? block.memory->rows() : nullptr;
  if (bytes == nullptr) return inflated_.read(offset, into, count);
  // What is asked for beyond the block is another block's, unless the sample is very large.
  const size_t held = std::min<uint64_t>(count, block.end - offset);
  std::memcpy(into, bytes + (offset - block.start), held);
  const Index& index = set_.indexes[shard_];
  if (held == count || index[index.row_at(offset)].end <= block.end) return held;
  return held + inflated_.read(offset + held, into + held, count - held);
}

void ShardStream::will_need(const Span& span) {
  if (!set_.file(shard_).compressed) return stored_.will_need(span);
  if (Fetched::filling()) block_at(span.start);
}

/// A block has the samples that start within one stride.
ShardStream::Block ShardStream::block_at(uint64_t offset) {
  const Index& index = set_.indexes[shard_];
  if (offset >= index.end() || offset < index[0].start) return {};
  const uint64_t stride =
      index[index.row_at(offset)].start / Bookmarks::kStride * Bookmarks::kStride;
  const size_t first = stride <= index[0].start ? 0 : index.row_at(stride - 1) + 1;
  const Span last = index[index.row_at(stride + Bookmarks::kStride - 1)];
  Block block{.start = index[first].start,
              .end = last.damage == Damage::None ? last.end : last.start};
  block.end = std::min(block.end, stride + 2 * Bookmarks::kStride);
  if (offset >= block.end) return {};
  const size_t size = block.end - block.start;
  block.memory = set_.inflated.get(set_.firsts[shard_] + static_cast<int64_t>(first), size, 1);
  block.memory->help([&](uint64_t /*tile*/, uint8_t* memory) {
    // A tar that is cut in its last padding has fewer bytes.
    const size_t count = inflated_.read(block.start, memory, size);
    std::memset(memory + count, 0, size - count);
  });
  return block;
}

}  // namespace safeio::shards
