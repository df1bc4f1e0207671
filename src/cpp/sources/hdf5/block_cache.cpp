#include "sources/hdf5/block_cache.h"

#include <sys/mman.h>

#include <mutex>
#include <new>
#include <utility>

namespace safeio::hdf5 {
namespace {

std::unique_ptr<uint8_t[]> allocate(size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  auto memory = std::make_unique_for_overwrite<uint8_t[]>(bytes);
  void* start = memory.get();
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    ::madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);  // Far fewer page faults.
  return memory;
}

}  // namespace

Block::Block(int64_t first, uint64_t bytes, uint64_t tiles, std::unique_ptr<uint8_t[]> memory)
    : first_(first), bytes_(bytes), tiles_(tiles), memory_(std::move(memory)), unfinished_(tiles) {}

void Block::fail() noexcept {
  if (failed_.exchange(true)) return;
  try {
    try {
      throw;
    } catch (Error& error) {
      error_ = std::move(error);
    } catch (const std::logic_error& bug) {
      error_.emplace(ErrorKind::Internal, bug.what());
    }
  } catch (...) {
    error_.reset();
  }
}

const uint8_t* Block::rows() const {
  ready_.wait(0);
  if (!failed_) return memory_.get();
  if (!error_) throw std::bad_alloc();
  throw Error(*error_);  // A copy, since each row adds its own position.
}

BlockCache::Place BlockCache::drop(Place block) {
  used_ -= block->bytes_ + kOverhead;
  places_.erase(block->first_);
  return blocks_.erase(block);
}

/// The threads that were using blocks, or reading them, are gone.
void BlockCache::recover_from_fork() {
  if (std::exchange(generation_, fork_generation()) == fork_generation()) return;
  for (auto block = blocks_.begin(); block != blocks_.end();) {
    block->users_ = 0;
    block = block->ready() ? std::next(block) : drop(block);
  }
}

/// Takes over the memory of a dropped block where it can, which saves faulting in new pages.
std::unique_ptr<uint8_t[]> BlockCache::make_room(uint64_t bytes) {
  std::unique_ptr<uint8_t[]> memory;
  auto block = blocks_.begin();
  while (block != blocks_.end() && used_ + bytes + kOverhead > budget_) {
    if (block->users_ > 0) {
      ++block;
      continue;
    }
    if (block->bytes_ == bytes) memory = std::move(block->memory_);
    block = drop(block);
  }
  return memory ? std::move(memory) : allocate(bytes);
}

BlockCache::Pin BlockCache::get(int64_t first, uint64_t bytes, uint64_t tiles) {
  const std::lock_guard lock(mutex_);
  recover_from_fork();
  if (const auto found = places_.find(first); found != places_.end()) {
    Block& block = *found->second;
    // Damage is remembered, so that it is found once for all rows. Other failures may pass.
    const bool retry = block.failed_ && block.users_ == 0 && block.ready() &&
                       !(block.error_ && block.error_->skippable());
    if (!retry) {
      blocks_.splice(blocks_.end(), blocks_, found->second);
      ++block.users_;
      return Pin(&block);
    }
    drop(found->second);
  }
  std::list<Block> made;
  made.emplace_back(first, bytes, tiles, make_room(bytes));
  places_.emplace(first, made.begin());
  blocks_.splice(blocks_.end(), made);
  used_ += bytes + kOverhead;
  ++made_;
  ++blocks_.back().users_;
  return Pin(&blocks_.back());
}

bool BlockCache::holds(int64_t first) const {
  const std::lock_guard lock(mutex_);
  return places_.contains(first);
}

}  // namespace safeio::hdf5
