#pragma once

#include <future>
#include <list>
#include <unordered_map>

#include "base/fork_safe_mutex.h"
#include "sources/table/table.h"
#include "storage/fetched.h"

namespace safeio {

/// A table that is stored in groups of rows, of which those used last are in memory. Safe across
/// threads and fork.
class RowGroups : public std::enable_shared_from_this<RowGroups> {
 public:
  struct Layout {
    std::vector<int64_t> starts;  ///< Each group's first row, and then the number of rows.
    std::vector<uint64_t> bytes;  ///< What each counts as against the budget.
    std::vector<Table::Origin> origins;
    uint64_t budget = 0;
  };

  /// Reads a group, on a thread that may block for ever. A skippable Error is damage.
  using Load = std::function<std::shared_ptr<const Table>(size_t group)>;

  RowGroups(Layout layout, Load load);

  [[nodiscard]] int64_t rows() const { return layout_.starts.back(); }
  [[nodiscard]] size_t group_of(int64_t row) const;
  [[nodiscard]] const std::string& path_of(int64_t row) const;

  /// Whether every group is in memory.
  [[nodiscard]] bool complete() const;

  /// The group, or null if it is not in memory or is damaged.
  [[nodiscard]] std::shared_ptr<const Table> find(size_t group) const;

  /// Waits for the group, within the caller's time-out. Throws its damage.
  std::shared_ptr<const Table> get(size_t group);

  /// For an I/O thread: reads the group, unless another thread has or is at it, or that would drop
  /// one that is awaited. Then as `find`.
  std::shared_ptr<const Table> fetch(size_t group);

  /// The group counts as awaited while the result lives, and so is the last to be dropped.
  std::shared_ptr<Piece> await(size_t group);

 private:
  struct Held {
    size_t group;
    std::shared_ptr<const Table> table;
    std::shared_ptr<const Error> damage;
  };

  /// A read under way. It counts only for as long as its thread can be expected to finish.
  struct Reading {
    std::shared_future<Held> result;
    uint64_t number;
    unsigned generation, times_left;
  };

  std::optional<Held> use(size_t group);
  std::optional<Held> obtain(size_t group, bool wait);
  Held read(size_t group) const;
  [[nodiscard]] const Reading* reading(size_t group) const;
  [[nodiscard]] uint64_t bytes_on_their_way() const;
  bool make_room(uint64_t bytes, bool at_any_cost, std::list<Held>& dropped);

  Layout layout_;
  Load load_;
  mutable ForkSafeMutex mutex_;
  std::list<Held> held_;  ///< The one that was used last comes last.
  std::unordered_map<size_t, std::list<Held>::iterator> places_;
  std::unordered_map<size_t, Reading> readings_;
  std::unordered_map<size_t, std::weak_ptr<Piece>> awaited_;
  unsigned awaited_in_ = fork_generation();  ///< A child never lets go of what its parent held.
  uint64_t used_ = 0, reads_ = 0;
};

}  // namespace safeio
