#include "storage/crew.h"

#include <cerrno>
#include <utility>

#include "base/interrupt.h"
#include "base/thread.h"
#include "storage/terms.h"

namespace safeio {

using namespace std::chrono_literals;

struct Crew::Member {
  Member(Role role, const std::atomic<bool>& stopping) : role(role), stopping(stopping) {}

  /// Calls `use(name)` if the thread has been waiting for longer than `time`. Meanwhile the thread
  /// stays in its `Waiting`.
  template <class Use>
  void if_stuck(std::chrono::duration<double> time, const Use& use) {
    const auto release = [](Member* member) { member->watched = false; };
    watched = true;
    const std::unique_ptr<Member, decltype(release)> held(this, release);
    const std::string* name = waits_for;
    if (name != nullptr && Clock::now() - since.load() > time) use(*name);
  }

  Role role;
  const std::atomic<bool>& stopping;
  std::atomic<const std::string*> waits_for = nullptr;
  std::atomic<Clock::time_point> since;
  std::atomic<bool> watched = false, left_behind = false;
  bool ended = false;  ///< Under the crew's mutex.
  bool awake = false;  ///< Left behind, and then back from its call.
  Delay delay;
};

namespace {

thread_local Crew::Member* this_member = nullptr;

std::atomic<unsigned> times_left = 0;
std::atomic<int> strays_awake = 0;
std::atomic<bool> frozen = false;

Error stopped_error() { return {ErrorKind::Config, "the iterator was closed"}; }

}  // namespace

Error timeout_error(const std::string& name, std::chrono::duration<double> timeout) {
  Error error(ErrorKind::Storage,
              cat("the storage has not answered for ", timeout.count(), " seconds"),
              "check the disk or the network, and go on; or raise read_timeout");
  error.error_number = ETIMEDOUT;
  error.where.path = name;
  return error;
}

void Crew::start(Role role, std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (stopping_) return;
  const auto member = std::make_shared<Member>(role, stopping_);
  auto run = [this, member, work = std::move(work), owner = owner_.lock(),
              terms = own_terms()]() mutable {
    own_terms() = std::move(terms);
    this_member = member.get();
    work();
    this_member = nullptr;
    own_terms() = {};
    {
      const std::lock_guard held(mutex_);
      member->ended = true;
    }
    ended_.notify_all();
    owner.reset();
    if (member->awake) --strays_awake;
  };
  decltype(members_) added(1);
  added.front() = {member, start_thread(role == Role::Io ? "safeio io" : "safeio worker", run)};
  members_.splice(members_.end(), added);
}

void Crew::finish() {
  constexpr auto kGrace = 100ms;
  std::unique_lock lock(mutex_);
  while (!members_.empty()) {
    auto& [member, thread] = members_.front();
    member->if_stuck(kGrace, [&stuck = *member](auto&) { stuck.left_behind = true; });
    if (member->left_behind) {
      ++times_left;
      thread.detach();
    } else if (member->ended) {
      thread.join();
    } else {
      ended_.wait_for(lock, 10ms);
      continue;
    }
    members_.pop_front();
  }
}

void Crew::check_overdue(Timeout timeout) {
  if (!timeout) return;
  const std::lock_guard lock(mutex_);
  for (const auto& entry : members_) {
    entry.first->if_stuck(*timeout,
                          [&](const std::string& name) { throw timeout_error(name, *timeout); });
  }
}

std::optional<Crew::Role> crew_role() {
  return this_member != nullptr ? std::optional(this_member->role) : std::nullopt;
}

Waiting::Waiting(const std::string& name, size_t bytes) : member_(this_member), bytes_(bytes) {
  if (member_ == nullptr) return;
  if (member_->stopping) throw stopped_error();
  if (member_->waits_for.load(std::memory_order_relaxed) != nullptr) {
    member_ = nullptr;  // The outer one counts.
    return;
  }
  member_->since.store(Clock::now(), std::memory_order_relaxed);
  member_->waits_for.store(&name, std::memory_order_release);
}

Waiting::~Waiting() {
  if (member_ == nullptr) return;
  member_->waits_for = nullptr;
  while (member_->watched) std::this_thread::yield();
  if (member_->left_behind && !std::exchange(member_->awake, true)) {
    ++strays_awake;
    if (frozen) {
      --strays_awake;
      park_thread();
    }
  }
  // Hardly any device answers in this time, and the page cache gives more than a byte a nanosecond.
  const auto expected = 30us + std::chrono::nanoseconds(bytes_);
  const auto beyond = Clock::now() - member_->since.load(std::memory_order_relaxed) - expected;
  member_->delay.nanoseconds += std::max<int64_t>(std::chrono::nanoseconds(beyond).count(), 0);
  ++member_->delay.calls;
}

Delay take_delay() { return std::exchange(this_member->delay, {}); }

void check_stop() {
  if (this_member == nullptr) return poll_interrupt();
  if (this_member->stopping) throw stopped_error();
}

unsigned times_threads_were_left() { return times_left; }

void freeze_threads_left_behind() {
  frozen = true;
  // One that is already awake ends after its sample. A forked child may count one that it lacks.
  for (const auto end = Clock::now() + 1s; strays_awake > 0 && Clock::now() < end;)
    std::this_thread::sleep_for(1ms);
}

}  // namespace safeio
