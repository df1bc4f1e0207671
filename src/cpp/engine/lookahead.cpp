#include "engine/lookahead.h"

#include <malloc.h>

#include <algorithm>

#include "storage/terms.h"
#include "storage/wishes.h"

namespace safeio {
namespace {

// A window of the shuffle has at most 384 MiB and 2^18 samples: see _loading/remote_blocks.py.
constexpr uint64_t kBudget = 1 << 30, kRipeBytes = 448 << 20;
constexpr size_t kRipePlaces = 5 << 16, kMostPlaces = 3 * kRipePlaces;

constexpr uint64_t kLargestRequest = 4 << 20, kGap = 4096, kMostInFlight = 128 << 20;
constexpr uint64_t kLargestWish = kBudget / 4;  // A larger one may be a damaged span.
constexpr size_t kMostRequests = 128, kUrgentPlaces = 256;

}  // namespace

Lookahead::Lookahead(const Source& source, std::span<const int64_t> positions, size_t first_place,
                     Crew& crew, Fetched& fetched)
    : source_(source),
      positions_(positions),
      crew_(crew),
      fetched_(fetched),
      walked_(first_place),
      passed_(first_place),
      most_threads_(std::clamp<size_t>(share_of_descriptors() / (own_terms().cache ? 4 : 1), 1,
                                       kMostRequests)) {}

// glibc gives each of the many threads a heap, and each heap keeps all that it once held.
Lookahead::~Lookahead() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

void Lookahead::await(size_t end) {
  std::unique_lock lock(mutex_);
  if (!std::exchange(started_, true)) {
    try {
      crew_.start(Crew::Role::Io, [this] { walk(); });
    } catch (const std::exception&) {
      broken_ = true;  // The workers then read for themselves.
    }
  }
  demanded_ = std::max(demanded_, end);
  if (walked_ < end) has_room_.notify_one();
  rouse();
  const auto none_before_end = [&](const Queue& queue) {
    return queue.empty() || queue.begin()->first >= end;
  };
  has_bytes_.wait(lock, [&] {
    return crew_.stopping() || broken_ ||
           (walked_ >= std::min(end, positions_.size()) && none_before_end(gathering_) &&
            none_before_end(running_));
  });
}

void Lookahead::passed(size_t place) {
  std::vector<Fetched::Share> spent;
  {
    const std::lock_guard lock(mutex_);
    const bool could_walk = can_walk();
    passed_ = std::max(passed_, place);
    for (; !done_.empty() && done_.begin()->first < passed_; done_.erase(done_.begin())) {
      auto request = requests_.extract(done_.begin()->second);
      held_bytes_ -= request.mapped().end - request.key().second;
      spent.push_back(std::move(request.mapped().share));
    }
    if (!could_walk && can_walk()) has_room_.notify_one();
  }
  for (Fetched::Share& share : spent) fetched_.release(share);
}

void Lookahead::stop() {
  const std::lock_guard lock(mutex_);
  has_room_.notify_all();
  has_work_.notify_all();
  has_bytes_.notify_all();
}

bool Lookahead::can_walk() const {
  return walked_ < demanded_ || (held_bytes_ < kBudget && walked_ < passed_ + kMostPlaces);
}

void Lookahead::walk() {
  struct Wish {
    File file;
    uint64_t offset, count;
  };
  try {
    std::vector<Wish> wishes;
    const Recording recording([&](const File& file, uint64_t offset, uint64_t count) {
      if (count <= kLargestWish && is_url(file.path())) wishes.push_back({file, offset, count});
    });
    const std::unique_ptr<Reader> reader = source_.reader();
    for (size_t place = walked_; place < positions_.size() && !crew_.stopping(); ++place) {
      wishes.clear();
      try {
        reader->will_need(positions_[place]);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the worker will report it.
      }
      std::unique_lock lock(mutex_);
      for (const Wish& wish : wishes) hear(place, wish.file, wish.offset, wish.offset + wish.count);
      if (++walked_ <= demanded_) has_bytes_.notify_all();
      rouse();
      has_room_.wait(
          lock, [&] { return crew_.stopping() || can_walk() || walked_ == positions_.size(); });
    }
  } catch (const std::exception&) {
    const std::lock_guard lock(mutex_);
    broken_ = true;
    has_bytes_.notify_all();
  }
}

void Lookahead::hear(size_t place, const File& file, uint64_t offset, uint64_t end) {
  const auto owner = reinterpret_cast<uintptr_t>(file.identity().get());
  while (offset < end) {
    const auto next = requests_.upper_bound({owner, offset});
    if (const auto before = next == requests_.begin() ? next : std::prev(next);
        before != next && before->first.first == owner && before->second.end > offset) {
      use_until(before, place);
      offset = before->second.end;
      continue;
    }
    uint64_t until = std::min(end, offset + kLargestRequest);
    if (next != requests_.end() && next->first.first == owner)
      until = std::min(until, next->first.second);
    gather(place, file, offset, until);
    offset = until;
  }
}

void Lookahead::use_until(Requests::iterator request, size_t place) {
  const size_t before = std::exchange(request->second.last, place);
  if (request->second.state != Request::Done) return;
  auto node = done_.extract({before, request->first});
  node.value().first = place;
  done_.insert(std::move(node));
}

/// Adds a range that no request has, and joins it to those on either side.
void Lookahead::gather(size_t place, const File& file, uint64_t offset, uint64_t end) {
  Key key{reinterpret_cast<uintptr_t>(file.identity().get()), offset};
  Request added{std::dynamic_pointer_cast<RemoteStorage>(file.storage()), end, place, place,
                heard_bytes_};
  if (!added.storage) return;
  const uint64_t held_before = held_bytes_;
  const auto join = [&](Requests::iterator other) {
    const Request& request = other->second;
    const uint64_t start = std::min(key.second, other->first.second);
    const uint64_t stop = std::max(added.end, request.end),
                   size = request.end - other->first.second;
    if (other->first.first != key.first || request.state != Request::Gathering ||
        stop - start > std::min(kLargestRequest, size + (added.end - key.second) + kGap)) {
      return;
    }
    key.second = start;
    added.end = stop;
    added.first = std::min(added.first, request.first);
    added.heard_at = std::min(added.heard_at, request.heard_at);
    held_bytes_ -= size;
    gathering_.erase({request.first, other->first});
    requests_.erase(other);
  };
  const auto next = requests_.upper_bound(key);
  if (next != requests_.begin()) join(std::prev(next));
  if (next != requests_.end()) join(next);
  held_bytes_ += added.end - key.second;
  heard_bytes_ += held_bytes_ - held_before;
  const size_t first = added.first;
  requests_.emplace(key, std::move(added));
  gathering_.emplace(first, key);
}

bool Lookahead::can_fetch() const {
  if (gathering_.empty() || running_bytes_ >= kMostInFlight || broken_) return false;
  const auto& [first, key] = *gathering_.begin();
  return walked_ == positions_.size() || walked_ - first >= kRipePlaces ||
         heard_bytes_ - requests_.at(key).heard_at >= kRipeBytes ||
         (!can_walk() && first < demanded_ + kUrgentPlaces);
}

/// Gets one more thread going, if there is work. That one rouses the next.
void Lookahead::rouse() {
  if (!can_fetch()) return;
  if (idle_ > 0) return has_work_.notify_one();
  if (threads_ >= most_threads_) return;
  try {
    crew_.start(Crew::Role::Io, [this] { serve(); });
    ++threads_;
    ++idle_;
  } catch (const std::exception&) {
    most_threads_ = threads_;
    broken_ = threads_ == 0;
    has_bytes_.notify_all();
  }
}

void Lookahead::serve() {
  std::unique_lock lock(mutex_);
  for (;; ++idle_) {
    has_work_.wait(lock, [&] { return crew_.stopping() || can_fetch(); });
    --idle_;
    if (crew_.stopping()) return;
    const auto turn = running_.insert(gathering_.extract(gathering_.begin())).position;
    const Key key = turn->second;
    Request& request = requests_.at(key);
    request.state = Request::Running;
    running_bytes_ += request.end - key.second;
    rouse();
    lock.unlock();
    fetch(key, request);
    lock.lock();
    running_bytes_ -= request.end - key.second;
    request.state = Request::Done;
    auto node = running_.extract(turn);
    node.value().first = request.last;
    done_.insert(std::move(node));
    if (request.first < demanded_) has_bytes_.notify_all();
  }
}

void Lookahead::fetch(const Key& key, Request& request) {
  try {
    const std::shared_ptr<Piece> piece = memory_.take(request.end - key.second);
    {
      const Waiting waiting(request.storage->name(), piece->size);
      request.storage->read_bulk(key.second, {piece->data, piece->size});
    }
    const Fetched::Scope scope(&fetched_, &request.share);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it only names the file.
    Fetched::keep({reinterpret_cast<const void*>(key.first), 0, key.second}, piece, false);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The worker will read these bytes itself, and report what it meets.
  }
}

}  // namespace safeio
