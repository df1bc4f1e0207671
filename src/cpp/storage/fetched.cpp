#include "storage/fetched.h"

#include <algorithm>
#include <utility>

namespace safeio {
namespace {

constexpr uint64_t kMostFetched = 256 << 20, kLargestPiece = kMostFetched / 4,
                   kLargestJoined = 4 << 20;

thread_local Fetched* this_store = nullptr;
thread_local Fetched::Share* this_share = nullptr;

uint64_t end_of(const auto& entry) { return std::get<2>(entry->first) + entry->second.size; }

}  // namespace

Fetched::Scope::Scope(Fetched* store, Share* share) {
  this_store = store;
  this_share = share;
}

Fetched::Scope::~Scope() {
  if (this_share != nullptr) this_share->wishes_.clear();
  this_store = nullptr;
  this_share = nullptr;
}

bool Fetched::readable() { return this_store != nullptr; }
bool Fetched::filling() { return this_share != nullptr; }

/// Pieces may overlap, so the one that starts last need not be the one that reaches furthest.
Fetched::Entries::iterator Fetched::covering(const Address& at) {
  constexpr int kNeighbours = 8;
  const auto lowest = Address{at.owner, at.item}.key();
  auto best = entries_.end(), entry = entries_.upper_bound(at.key());
  uint64_t reach = at.offset;
  for (int i = 0; i < kNeighbours && entry != entries_.begin() && (--entry)->first >= lowest; ++i) {
    if (end_of(entry) <= reach || !(entry->second.pending || entry->second.piece)) continue;
    best = entry;
    reach = end_of(entry);
  }
  return best;
}

void Fetched::hold(Entries::iterator entry, Share& share) {
  if (!share.held_.empty() && share.held_.back() == entry) return;
  share.held_.push_back(entry);
  ++entry->second.holders;
}

Bytes Fetched::find(const Address& start, std::shared_ptr<const Piece>& owner) {
  if (this_store == nullptr) return {};
  Fetched& store = *this_store;
  std::unique_lock lock(store.mutex_);
  for (;; store.arrived_.wait(lock)) {
    const auto entry = store.covering(start);
    if (entry == store.entries_.end()) return {};
    if (entry->second.pending) {
      if (store.stopping_) return {};
      continue;
    }
    if (this_share != nullptr) store.hold(entry, *this_share);
    owner = entry->second.piece;
    return Bytes(owner->data, owner->size).subspan(start.offset - std::get<2>(entry->first));
  }
}

void Fetched::fetch(Address start, uint64_t count, const Fill& fill) {
  if (count > kLargestPiece) return;
  Fetched& store = *this_store;
  Share& share = *this_share;
  const uint64_t end = start.offset + count;
  std::unique_lock lock(store.mutex_);
  for (;;) {
    if (start.offset >= end || store.stopping_) return;
    if (const auto entry = store.covering(start); entry != store.entries_.end()) {
      store.hold(entry, share);
      share.shared = true;
      start.offset = end_of(entry);
    } else if (store.bytes_ + count > kMostFetched && share.first_place >= store.demanded_) {
      store.has_room_.wait(lock);
    } else {
      break;
    }
  }
  count = end - start.offset;
  share.held_.reserve(share.held_.size() +
                      1);  // So that no pending entry is left without a holder.
  const auto entry = store.entries_.emplace(start.key(), Entry{.size = count});
  store.hold(entry, share);
  store.bytes_ += count;
  share.bytes += count;
  lock.unlock();
  std::shared_ptr<Piece> piece;
  try {
    piece = std::make_shared<Piece>(count);
    fill(start.offset, {piece->data, piece->size});
  } catch (const std::exception&) {
    piece = nullptr;  // The worker will read these bytes itself, and report what it meets.
  }
  lock.lock();
  entry->second.piece = std::move(piece);
  entry->second.pending = false;
  store.arrived_.notify_all();
}

void Fetched::wish(const Address& start, uint64_t count, Fill fill) {
  constexpr uint64_t kGap = 4096;
  for (Share::Wish& earlier : this_share->wishes_) {
    const uint64_t from = earlier.start.offset, end = start.offset + count;
    if (earlier.start.owner != start.owner || earlier.start.item != start.item ||
        start.offset < from || start.offset > from + earlier.count + kGap ||
        end - from > std::max(earlier.count, kLargestJoined)) {
      continue;
    }
    earlier.count = std::max(earlier.count, end - from);
    this_share->shared = true;
    return;
  }
  this_share->wishes_.push_back({start, count, std::move(fill)});
}

void Fetched::grant_wishes() {
  for (const Share::Wish& wish : std::exchange(this_share->wishes_, {}))
    fetch(wish.start, wish.count, wish.fill);
}

void Fetched::keep(const Address& start, std::shared_ptr<Piece> piece, bool counted) {
  Fetched& store = *this_store;
  const uint64_t size = piece->size;
  const std::lock_guard lock(store.mutex_);
  store.hold(store.entries_.emplace(start.key(), Entry{std::move(piece), size, 0, false, counted}),
             *this_share);
  if (counted) store.bytes_ += size;
  this_share->bytes += size;
}

void Fetched::demand(size_t place) {
  const std::lock_guard lock(mutex_);
  demanded_ = std::max(demanded_, place);
  has_room_.notify_all();
}

bool Fetched::full() {
  const std::lock_guard lock(mutex_);
  return bytes_ >= kMostFetched;
}

void Fetched::release(Share& share) {
  std::vector<std::shared_ptr<Piece>> large;  // Unmapping these would hold up the workers' reads.
  const std::lock_guard lock(mutex_);
  for (const auto entry : std::exchange(share.held_, {})) {
    if (--entry->second.holders > 0) continue;
    if (entry->second.counted) bytes_ -= entry->second.size;
    if (!entry->second.counted) large.push_back(std::move(entry->second.piece));
    entries_.erase(entry);
  }
  has_room_.notify_all();
}

void Fetched::stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  has_room_.notify_all();
  arrived_.notify_all();
}

}  // namespace safeio
