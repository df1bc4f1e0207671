#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/bytes.h"

namespace safeio {

/// Small blocks of bytes, by key, in memory that one user's processes on a machine share. First
/// come is first served, until a budget is spent. A block never changes or moves, and there is no
/// lock, so a process that is killed harms no other. The memory has no file, and ends with its last
/// user.
class SharedStore {
 public:
  SharedStore() = default;
  ~SharedStore();
  SharedStore(const SharedStore&) = delete;
  SharedStore& operator=(const SharedStore&) = delete;

  /// Joins those that give the same three arguments, or is the first. It does nothing if it has
  /// joined already, or if the system will not have it. Other threads may be using the store.
  void join(const std::string& name, uint64_t blocks, uint64_t budget);

  [[nodiscard]] bool joined() const { return table_ != nullptr; }

  // These two need `joined()`.

  /// The key's block, or nothing.
  [[nodiscard]] Bytes find(std::string_view key) const;

  /// Stores a block, if there is room.
  void insert(std::string_view key, Bytes block);

  [[nodiscard]] uint64_t bytes_used() const;  ///< By all its users.

 private:
  struct Table;
  std::atomic<Table*> table_ = nullptr;
};

}  // namespace safeio
