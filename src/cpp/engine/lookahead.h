#pragma once

#include <set>

#include "sources/source.h"
#include "storage/crew.h"
#include "storage/recycler.h"
#include "storage/remote.h"

namespace safeio {

/// Fetches a run's remote ranges in few, large requests, with each byte once.
///
/// One thread walks far ahead in the order and hears which ranges each sample will take. Ranges
/// that touch become one request, whatever the order in which they are wanted. A request is made
/// once the walk is more than a window of the shuffle past its first use, and its bytes stay until
/// its last. So it needs to know neither the format nor the shuffle.
class Lookahead {
 public:
  /// All must outlive it and its threads.
  Lookahead(const Source& source, std::span<const int64_t> positions, size_t first_place,
            Crew& crew, Fetched& fetched);
  ~Lookahead();
  Lookahead(const Lookahead&) = delete;
  Lookahead& operator=(const Lookahead&) = delete;

  /// Waits until the requests for all places before `end` have ended, well or not.
  void await(size_t end);

  /// The workers have read all places before this one.
  void passed(size_t place);

  /// Ends all waits, after `Crew::ask_to_stop`.
  void stop();

 private:
  using Key = std::pair<uintptr_t, uint64_t>;  ///< A file, and where a request starts in it.
  using Queue = std::set<std::pair<size_t, Key>>;

  struct Request {
    enum State { Gathering, Running, Done };

    std::shared_ptr<RemoteStorage> storage;
    uint64_t end = 0;
    size_t first = 0, last = 0;  ///< The places that need it.
    uint64_t heard_at = 0;       ///< How many bytes the walk had heard of by its first place.
    State state = Gathering;
    Fetched::Share share{0};
  };
  using Requests = std::map<Key, Request>;

  void walk();
  void hear(size_t place, const File& file, uint64_t offset, uint64_t end);
  void gather(size_t place, const File& file, uint64_t offset, uint64_t end);
  void use_until(Requests::iterator request, size_t place);
  [[nodiscard]] bool can_walk() const;
  [[nodiscard]] bool can_fetch() const;
  void rouse();
  void serve();
  void fetch(const Key& key, Request& request);

  const Source& source_;
  std::span<const int64_t> positions_;
  Crew& crew_;
  Fetched& fetched_;
  Recycler memory_;

  std::mutex mutex_;
  std::condition_variable has_room_, has_work_, has_bytes_;
  Requests requests_;          ///< They never overlap.
  Queue gathering_, running_;  ///< By first place.
  Queue done_;                 ///< By last place.
  size_t walked_, passed_, demanded_ = 0;
  uint64_t heard_bytes_ = 0, held_bytes_ = 0, running_bytes_ = 0;
  bool started_ = false, broken_ = false;
  size_t threads_ = 0, idle_ = 0, most_threads_;
};

}  // namespace safeio
