#include "sources/block_cache.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>
#include <new>
#include <utility>

namespace safeio {

Block::Block(int64_t first, uint64_t bytes, uint64_t tiles, std::shared_ptr<Piece> memory)
    : first_(first), bytes_(bytes), tiles_(tiles), memory_(std::move(memory)), unfinished_(tiles) {}

bool Block::fail() noexcept {
  const bool first = !failed_.exchange(true);
  try {
    throw;
  } catch (Error& error) {
    if (!error.skippable()) return false;
    if (first) error_ = std::move(error);
    return true;
  } catch (...) {
    return false;
  }
}

// A futex, because an atomic's own wait has no time limit, and a mutex would not survive a fork.
void Block::announce() {
  ready_ = 1;
  if (awaited_) ::syscall(SYS_futex, &ready_, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

const uint8_t* Block::rows() const {
  constexpr timespec kSlice{0, 20'000'000};
  for (; !ready(); check_stop()) {
    if (times_threads_were_left() != times_left_) return nullptr;
    awaited_ = true;
    ::syscall(SYS_futex, &ready_, FUTEX_WAIT_PRIVATE, 0, &kSlice);
  }
  if (error_) throw Error(*error_);  // A copy, since each row adds its own position.
  return failed_ ? nullptr : memory_->data;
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
std::shared_ptr<Piece> BlockCache::make_room(uint64_t bytes) {
  std::shared_ptr<Piece> memory;
  auto block = blocks_.begin();
  while (block != blocks_.end() && used_ + bytes + kOverhead > budget_) {
    if (block->users_ > 0) {
      ++block;
      continue;
    }
    if (block->bytes_ == bytes) memory = std::move(block->memory_);
    block = drop(block);
  }
  return memory ? std::move(memory) : arena_.take(bytes);
}

BlockCache::Pin BlockCache::get(int64_t first, uint64_t bytes, uint64_t tiles) {
  const std::lock_guard lock(mutex_);
  recover_from_fork();
  if (const auto found = places_.find(first); found != places_.end()) {
    Block& block = *found->second;
    // Damage is remembered, so that it is found once for all rows. Other failures may pass.
    const bool retry = block.failed_ && block.users_ == 0 && block.ready() && !block.error_;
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

}  // namespace safeio
