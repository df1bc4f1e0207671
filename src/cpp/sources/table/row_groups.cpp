#include "sources/table/row_groups.h"

#include <algorithm>
#include <utility>

#include "storage/errand.h"

namespace safeio {

RowGroups::RowGroups(Layout layout, Load load)
    : layout_(std::move(layout)), load_(std::move(load)) {
  if (layout_.starts.size() != layout_.bytes.size() + 1 || layout_.starts.front() != 0 ||
      !std::ranges::is_sorted(layout_.starts) || layout_.origins.empty() ||
      layout_.origins.front().first_row != 0) {
    throw Error(ErrorKind::Internal, "the row groups do not make up a table");
  }
}

size_t RowGroups::group_of(int64_t row) const {
  return std::ranges::upper_bound(layout_.starts, row) - layout_.starts.begin() - 1;
}

const std::string& RowGroups::path_of(int64_t row) const {
  return std::prev(std::ranges::upper_bound(layout_.origins, row, {}, &Table::Origin::first_row))
      ->path;
}

bool RowGroups::complete() const {
  const std::lock_guard lock(mutex_);
  return places_.size() == layout_.bytes.size();
}

std::shared_ptr<const Table> RowGroups::find(size_t group) const {
  const std::lock_guard lock(mutex_);
  const auto place = places_.find(group);
  return place != places_.end() ? place->second->table : nullptr;
}

std::shared_ptr<const Table> RowGroups::get(size_t group) {
  std::unique_lock lock(mutex_);
  std::optional<Held> held = use(group);
  lock.unlock();
  while (!held) {
    try {
      held = std::any_cast<std::optional<Held>>(
          hand_over(path_of(layout_.starts[group]),
                    [group, self = shared_from_this()] { return self->obtain(group, true); }));
    } catch (...) {
      lock.lock();
      readings_.erase(group);  // It may hang for good, so the next try reads for itself.
      throw;
    }
  }
  if (held->damage) throw Error(*held->damage);
  return held->table;
}

std::shared_ptr<const Table> RowGroups::fetch(size_t group) {
  const std::optional<Held> held = obtain(group, false);
  return held ? held->table : nullptr;
}

std::shared_ptr<Piece> RowGroups::await(size_t group) {
  auto made = std::make_shared<Piece>(1);
  const std::lock_guard lock(mutex_);
  if (std::exchange(awaited_in_, fork_generation()) != fork_generation()) awaited_.clear();
  if (std::shared_ptr<Piece> earlier = awaited_[group].lock()) return earlier;
  awaited_[group] = made;
  return made;
}

/// Under the mutex.
std::optional<RowGroups::Held> RowGroups::use(size_t group) {
  const auto place = places_.find(group);
  if (place == places_.end()) return std::nullopt;
  held_.splice(held_.end(), held_, place->second);
  return held_.back();
}

/// Under the mutex.
const RowGroups::Reading* RowGroups::reading(size_t group) const {
  const auto found = readings_.find(group);
  const bool counts = found != readings_.end() && found->second.generation == fork_generation() &&
                      found->second.times_left == times_threads_were_left();
  return counts ? &found->second : nullptr;
}

/// Nothing if another thread that reads the group fails. Without `wait`, it is as for `fetch`.
std::optional<RowGroups::Held> RowGroups::obtain(size_t group, bool wait) {
  std::list<Held> dropped;  // They are freed once the mutex is let go.
  std::unique_lock lock(mutex_);
  if (std::optional<Held> held = use(group)) return held;
  if (const Reading* other = reading(group)) {
    if (!wait) return std::nullopt;
    const std::shared_future<Held> result = other->result;
    lock.unlock();
    try {
      return result.get();
    } catch (const std::future_error&) {
      return std::nullopt;
    }
  }
  const uint64_t bytes = layout_.bytes[group];
  if (!make_room(bytes + (wait ? 0 : bytes_on_their_way()), wait, dropped) && !wait)
    return std::nullopt;
  std::promise<Held> promise;
  const uint64_t number = ++reads_;
  readings_.insert_or_assign(
      group, Reading{promise.get_future(), number, fork_generation(), times_threads_were_left()});
  lock.unlock();
  dropped.clear();

  const auto finish = [&] {
    lock.lock();
    const auto own = readings_.find(group);
    if (own != readings_.end() && own->second.number == number) readings_.erase(own);
  };
  std::list<Held> made;
  try {
    made.push_back(read(group));
  } catch (...) {
    finish();
    throw;
  }
  Held held = made.back();
  finish();
  if (places_.try_emplace(group, made.begin()).second) {
    make_room(bytes, true, dropped);
    used_ += bytes;
    held_.splice(held_.end(), made);
  }
  lock.unlock();
  promise.set_value(held);
  return held;
}

RowGroups::Held RowGroups::read(size_t group) const {
  const Waiting waiting(path_of(layout_.starts[group]), layout_.bytes[group]);
  try {
    std::shared_ptr<const Table> table = load_(group);
    if (table->first_row != layout_.starts[group] ||
        table->first_row + table->rows != layout_.starts[group + 1]) {
      throw Error(ErrorKind::Internal, "a row group does not fit its table");
    }
    return {group, std::move(table)};
  } catch (Error& error) {
    if (!error.skippable()) throw;
    error.origin = nullptr;  // Its traceback would hold the group's bytes.
    return {group, nullptr, std::make_shared<Error>(std::move(error))};
  }
}

/// Under the mutex.
uint64_t RowGroups::bytes_on_their_way() const {
  uint64_t bytes = 0;
  for (const auto& entry : readings_)
    bytes += reading(entry.first) ? layout_.bytes[entry.first] : 0;
  return bytes;
}

/// Under the mutex. Returns whether there is room.
bool RowGroups::make_room(uint64_t bytes, bool at_any_cost, std::list<Held>& dropped) {
  const auto is_awaited = [&](size_t group) {
    const auto found = awaited_.find(group);
    return found != awaited_.end() && !found->second.expired() && awaited_in_ == fork_generation();
  };
  const auto drop = [&](bool awaited_too) {
    for (auto next = held_.begin(); next != held_.end() && used_ + bytes > layout_.budget;) {
      const auto held = next++;
      if (!awaited_too && is_awaited(held->group)) continue;
      used_ -= layout_.bytes[held->group];
      places_.erase(held->group);
      dropped.splice(dropped.end(), held_, held);
    }
    return used_ + bytes <= layout_.budget;
  };
  return drop(false) || (at_any_cost && drop(true));
}

}  // namespace safeio
