#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <optional>
#include <unordered_map>

#include "base/fork_safe_mutex.h"
#include "errors/error.h"
#include "storage/arena.h"
#include "storage/crew.h"

namespace safeio {

/// Consecutive rows in memory. Every thread that needs them joins in reading their tiles.
class Block {
 public:
  Block(int64_t first, uint64_t bytes, uint64_t tiles, std::shared_ptr<Piece> memory);

  /// Calls `read(tile, memory)` for tiles that no other thread has taken, until there is none.
  /// Damage is kept for `rows`. Any other failure is this thread's own, and is thrown.
  template <class Read>
  void help(const Read& read) {
    std::exception_ptr own;
    while (taken_.load(std::memory_order_relaxed) < tiles_) {
      const uint64_t tile = taken_++;
      if (tile >= tiles_) break;
      try {
        if (!failed_) read(tile, memory_->data);
      } catch (...) {
        if (!fail()) own = std::current_exception();
      }
      if (--unfinished_ == 0) announce();
    }
    if (own) std::rethrow_exception(own);
  }

  [[nodiscard]] bool ready() const { return ready_ != 0; }

  /// Waits for the other threads' tiles. Throws if one is damaged. Null if the caller must read for
  /// itself, because another thread failed, or may hang.
  [[nodiscard]] const uint8_t* rows() const;

 private:
  friend class BlockCache;

  /// Returns whether the exception that is being handled is damage, and keeps it if it is the
  /// first.
  bool fail() noexcept;
  void announce();

  int64_t first_;
  uint64_t bytes_, tiles_;
  std::shared_ptr<Piece> memory_;
  std::atomic<uint64_t> taken_ = 0, unfinished_;
  std::atomic<int> ready_ = 0, users_ = 0;
  std::atomic<bool> failed_ = false;
  mutable std::atomic<bool> awaited_ = false;
  std::optional<Error> error_;  ///< Only damage.
  unsigned times_left_ = times_threads_were_left();
};

/// The blocks of one field that were used last. Only blocks in use can take it past its budget.
/// Safe across threads and fork.
class BlockCache {
 public:
  /// What a block costs beyond its rows.
  static constexpr uint64_t kOverhead = sizeof(Block) + 128;

  struct Release {
    void operator()(Block* block) const { --block->users_; }
  };
  /// Keeps a block from being dropped.
  using Pin = std::unique_ptr<Block, Release>;

  void set_budget(uint64_t bytes) { budget_ = bytes; }
  [[nodiscard]] uint64_t budget() const { return budget_; }

  /// The block that starts at the position `first`. A new one has all its tiles still to be read.
  Pin get(int64_t first, uint64_t bytes, uint64_t tiles);

  [[nodiscard]] bool holds(int64_t first) const;

  /// How many blocks have been made, those that were made again included.
  [[nodiscard]] uint64_t made() const { return made_; }

 private:
  using Place = std::list<Block>::iterator;

  Place drop(Place block);
  void recover_from_fork();
  std::shared_ptr<Piece> make_room(uint64_t bytes);

  mutable ForkSafeMutex mutex_;
  Arena arena_;
  std::list<Block> blocks_;  ///< The one that was used last comes last.
  std::unordered_map<int64_t, Place> places_;
  uint64_t budget_ = 0, used_ = 0;
  std::atomic<uint64_t> made_ = 0;
  unsigned generation_ = fork_generation();
};

}  // namespace safeio
