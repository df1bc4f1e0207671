#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "base/bytes.h"

namespace safeio {

/// Names a byte that may have been fetched: of a file of a set, or of a numbered item of any owner.
struct Address {
  const void* owner = nullptr;
  uint64_t item = 0, offset = 0;

  [[nodiscard]] auto key() const {
    return std::tuple(reinterpret_cast<uintptr_t>(owner), item, offset);
  }
};

/// Bytes from storage, in memory of their own.
struct Piece {
  explicit Piece(size_t size) : data(memory.reserve(size)), size(size) {}

  Scratch memory;
  uint8_t* data;
  size_t size;
};

/// The bytes that a run's I/O threads have fetched, until its workers have read them. Threads reach
/// it through a `Scope`, so that readers need not know whether there is one.
class Fetched {
  struct Entry {
    std::shared_ptr<Piece> piece;  ///< Null if fetching it failed.
    uint64_t size = 0;
    size_t holders = 0;
    bool pending = true;
    bool counted = true;  ///< Toward the budget.
  };
  using Entries = std::multimap<decltype(Address().key()), Entry>;

 public:
  /// Fills memory with the bytes from an offset on, or throws.
  using Fill = std::function<void(uint64_t offset, std::span<uint8_t> into)>;

  /// What is held for a few consecutive places of the order.
  class Share {
   public:
    explicit Share(size_t first_place) : first_place(first_place) {}

    size_t first_place;
    uint64_t bytes = 0;   ///< That were fetched for it.
    bool shared = false;  ///< Whether some of its samples needed no request of their own.

   private:
    friend Fetched;
    struct Wish {
      Address start;
      uint64_t count;
      Fill fill;
    };
    std::vector<Entries::iterator> held_;
    std::vector<Wish> wishes_;
  };

  /// Lets this thread read from `store`, unless that is null, and with a `share`, fetch into it.
  class Scope {
   public:
    explicit Scope(Fetched* store, Share* share = nullptr);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
  };

  /// Whether this thread has a store to read from, and whether it is to fetch.
  static bool readable();
  static bool filling();

  /// The fetched bytes from `start` on, which `owner` then keeps alive; or none. It waits for
  /// bytes that are on their way.
  static Bytes find(const Address& start, std::shared_ptr<const Piece>& owner);

  // These four are for a thread that is `filling`. They leave a very large range to the worker.

  /// Fetches a range, unless it is there or on its way. It may first wait for room.
  static void fetch(Address start, uint64_t count, const Fill& fill);

  /// As `fetch`, but at `grant_wishes`, and in one request with the ranges that it touches.
  static void wish(const Address& start, uint64_t count, Fill fill);
  static void grant_wishes();

  /// Adds bytes that were read in another way. It never waits. They are not `counted` if the caller
  /// has a budget of its own.
  static void keep(const Address& start, std::shared_ptr<Piece> piece, bool counted = true);

  /// Shares that start before `place` are awaited, and so get room whatever the budget.
  void demand(size_t place);
  [[nodiscard]] bool full();
  void release(Share& share);

  /// Ends all waits.
  void stop();

 private:
  Entries::iterator covering(const Address& at);
  void hold(Entries::iterator entry, Share& share);

  std::mutex mutex_;
  std::condition_variable has_room_, arrived_;
  Entries entries_;
  uint64_t bytes_ = 0;
  size_t demanded_ = 0;
  bool stopping_ = false;
};

}  // namespace safeio
