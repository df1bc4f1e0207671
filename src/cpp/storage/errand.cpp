#include "storage/errand.h"

#include <deque>
#include <utility>

#include "base/fork_safe_mutex.h"
#include "base/interrupt.h"
#include "base/thread.h"
#include "storage/storage.h"
#include "storage/terms.h"

namespace safeio {

using namespace std::chrono_literals;

namespace {

thread_local Attempts* active_attempts = nullptr;
thread_local bool is_helper = false;
thread_local Timeout own_timeout;

/// When a call under a lock last seemed to hang. The threads that queue for the lock do not each
/// find that out anew.
std::atomic<Clock::time_point> seen_hanging;

}  // namespace

/// One call, and what came of it.
class Errand : public std::enable_shared_from_this<Errand> {
 public:
  Errand(const Request& request, std::function<std::any()> call)
      : name_(request.name), bytes_(request.count), call_(std::move(call)) {}

  /// Gives it to a helper thread.
  void start();

  void run() noexcept {
    std::swap(terms_, own_terms());
    try {
      result_ = call_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    call_ = nullptr;
    own_terms() = std::exchange(terms_, {});
    const std::lock_guard lock(mutex_);
    done_ = true;
    ended_.notify_all();
  }

  bool wait_for(Clock::duration time) {
    std::unique_lock lock(mutex_);
    return ended_.wait_for(lock, time, [&] { return done_; });
  }

  /// Waits for it or, if no helper has it, runs it.
  void finish() {
    const Waiting waiting(name_, bytes_);
    if (!started_) return run();
    run_aside([&] {
      for (const auto start = Clock::now(); !wait_for(20ms); check_stop()) {
        if (own_timeout && Clock::now() - start > *own_timeout)
          throw timeout_error(name_, *own_timeout);
      }
    });
  }

  [[nodiscard]] std::any result() const {
    if (!failure_) return result_;
    try {
      std::rethrow_exception(failure_);
    } catch (const Error& error) {
      throw Error(error);  // A copy, since callers add to it, and may ask again.
    }
  }

 private:
  std::string name_;
  size_t bytes_;
  std::function<std::any()> call_;
  Terms terms_ = own_terms();
  std::any result_;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool started_ = false, done_ = false;
};

namespace {

/// As many threads as there are errands under way. One that stays idle for a moment ends.
class Helpers {
 public:
  /// Never destroyed, since a helper may hang. A forked child gets new ones.
  static Helpers& of_this_process() {
    static std::atomic<Helpers*> current = nullptr;
    Helpers* seen = current;
    if (seen != nullptr && seen->generation_ == fork_generation()) return *seen;
    auto made = std::make_unique<Helpers>();
    return current.compare_exchange_strong(seen, made.get()) ? *made.release() : *seen;
  }

  void take(std::shared_ptr<Errand> errand) {
    std::unique_lock lock(mutex_);
    if (idle_ <= queue_.size()) {
      start_thread("safeio helper", [this] { serve(); }).detach();
      ++idle_;
    }
    queue_.push_back(std::move(errand));
    lock.unlock();
    wake_.notify_one();
  }

 private:
  void serve() {
    is_helper = true;
    std::unique_lock lock(mutex_);
    while (wake_.wait_for(lock, 100ms, [&] { return !queue_.empty(); })) {
      std::shared_ptr<Errand> errand = std::move(queue_.front());
      queue_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(errand, nullptr)->run();
      lock.lock();
      ++idle_;
    }
    --idle_;
  }

  unsigned generation_ = fork_generation();
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Errand>> queue_;
  size_t idle_ = 0;
};

}  // namespace

void Errand::start() {
  started_ = true;
  Helpers::of_this_process().take(shared_from_this());
}

Attempts::Scope::Scope(Attempts& attempts) {
  active_attempts = &attempts;
  attempts.waited_ = {};
}

Attempts::Scope::~Scope() { active_attempts = nullptr; }

Attempts* Attempts::active() { return active_attempts; }

void Attempts::catch_up() {
  check_stop();
  if (awaited_) std::exchange(awaited_, nullptr)->finish();
}

std::any Attempts::answer(const Request& request, std::function<std::any()> call) {
  if (awaited_) throw WouldBlock();
  if (crew_role()) check_stop();
  const auto [entry, is_new] =
      made_.try_emplace({request.name, request.kind, request.offset, request.count});
  std::shared_ptr<Errand>& errand = entry->second;
  const auto result = [&] {
    std::any value = errand->result();
    // An open file is not kept, or a long piece of work would use up the descriptors.
    if (request.kind == Request::Open || request.kind == Request::Add) errand = nullptr;
    return value;
  };
  if (errand) return result();
  // So work on more files than stay open has to open some again. That must not stop its progress.
  const bool again = !is_new;
  awaited_ = errand = std::make_shared<Errand>(request, std::move(call));
  if (hurried && crew_role() == Crew::Role::Io) throw WouldBlock();  // It will run it itself.
  errand->start();
  const auto start = Clock::now();
  // Even in a hurry, allow for a network file system that has the bytes in the page cache.
  const bool brief = hurried || (!again && start < seen_hanging.load() + 2s);
  const bool done = errand->wait_for(brief ? 200us : patience_ - waited_);
  if (!done && !brief && Clock::now() - start > 200ms) seen_hanging = Clock::now();
  if (!again) waited_ += Clock::now() - start;
  if (!done && again && !hurried) patience_ = std::min<Clock::duration>(2 * patience_, 4s);
  if (!done) throw WouldBlock();
  awaited_ = nullptr;
  return result();
}

bool may_block(const std::string& name) {
  if (active_attempts != nullptr) return false;
  const std::optional<Crew::Role> role = crew_role();
  return role ? role == Crew::Role::Io || !is_url(name) : is_helper;
}

std::any hand_over(const Request& request, std::function<std::any()> call) {
  if (active_attempts != nullptr) return active_attempts->answer(request, std::move(call));
  check_stop();
  const auto errand = std::make_shared<Errand>(request, std::move(call));
  errand->start();
  errand->finish();
  return errand->result();
}

std::vector<std::any> hand_over_all(std::vector<NamedCall> calls) {
  constexpr size_t kAtOnce = 64;
  std::deque<std::shared_ptr<Errand>> under_way;
  std::vector<std::any> results;
  for (auto next = calls.begin(); results.size() < calls.size(); under_way.pop_front()) {
    check_stop();
    for (; next != calls.end() && under_way.size() < kAtOnce; ++next) {
      const Request request{next->name, Request::Read};
      under_way.emplace_back(std::make_shared<Errand>(request, std::move(next->call)))->start();
    }
    under_way.front()->finish();
    results.push_back(under_way.front()->result());
  }
  return results;
}

Timeout set_own_timeout(Timeout timeout) { return std::exchange(own_timeout, timeout); }

}  // namespace safeio
