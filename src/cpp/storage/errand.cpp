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

thread_local bool is_helper = false;
thread_local Timeout own_timeout;

/// One call, and what came of it.
class Errand : public std::enable_shared_from_this<Errand> {
 public:
  Errand(std::string name, std::function<std::any()> call, size_t bytes = 0)
      : name_(std::move(name)), bytes_(bytes), call_(std::move(call)) {}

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

  /// Waits for it.
  std::any result() {
    const Waiting waiting(name_, bytes_);
    run_aside([&] {
      for (const auto start = Clock::now(); !wait_for(20ms); check_stop()) {
        if (own_timeout && Clock::now() - start > *own_timeout)
          throw timeout_error(name_, *own_timeout);
      }
    });
    if (!failure_) return result_;
    try {
      std::rethrow_exception(failure_);
    } catch (const Error& error) {
      throw Error(error);  // A copy, since callers add to it while the helper may still own it.
    }
  }

 private:
  bool wait_for(Clock::duration time) {
    std::unique_lock lock(mutex_);
    return ended_.wait_for(lock, time, [&] { return done_; });
  }

  std::string name_;
  size_t bytes_;
  std::function<std::any()> call_;
  Terms terms_ = own_terms();
  std::any result_;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool done_ = false;
};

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

void Errand::start() { Helpers::of_this_process().take(shared_from_this()); }

}  // namespace

bool may_block(const std::string& name) {
  const std::optional<Crew::Role> role = crew_role();
  return role ? role == Crew::Role::Io || !is_url(name) : is_helper;
}

std::any hand_over(const std::string& name, std::function<std::any()> call, size_t bytes) {
  check_stop();
  const auto errand = std::make_shared<Errand>(name, std::move(call), bytes);
  errand->start();
  return errand->result();
}

std::vector<std::any> hand_over_all(std::vector<NamedCall> calls) {
  constexpr size_t kAtOnce = 64;
  std::deque<std::shared_ptr<Errand>> under_way;
  std::vector<std::any> results;
  for (auto next = calls.begin(); results.size() < calls.size(); under_way.pop_front()) {
    check_stop();
    for (; next != calls.end() && under_way.size() < kAtOnce; ++next) {
      under_way.emplace_back(std::make_shared<Errand>(next->name, std::move(next->call)))->start();
    }
    results.push_back(under_way.front()->result());
  }
  return results;
}

Timeout set_own_timeout(Timeout timeout) { return std::exchange(own_timeout, timeout); }

}  // namespace safeio
