#include "storage/in_parallel.h"

#include "storage/errand.h"

namespace safeio {
namespace {

struct Team {
  void serve() noexcept {
    std::unique_lock lock(mutex);
    while (next < end && !crew.stopping()) {
      const size_t number = next++;
      ++busy;
      lock.unlock();
      std::exception_ptr thrown;
      try {
        work(number);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      --busy;
      if (thrown && number < end) {
        end = number;
        failure = thrown;
      }
    }
    if (busy == 0) finished.notify_all();
  }

  bool done_within(std::chrono::milliseconds time) {
    std::unique_lock lock(mutex);
    return finished.wait_for(lock, time, [&] { return next >= end && busy == 0; });
  }

  std::function<void(size_t)> work;
  Crew crew;
  std::mutex mutex;
  std::condition_variable finished;
  size_t next = 0, end = 0, busy = 0;
  std::exception_ptr failure;
};

}  // namespace

void in_parallel(size_t count, size_t threads, std::function<void(size_t)> work) {
  const Timeout timeout = set_own_timeout({});
  set_own_timeout(timeout);
  const auto team = std::make_shared<Team>();
  team->work = std::move(work);
  team->end = count;
  team->crew.keep_alive(team);
  try {
    for (size_t i = 0; i < std::min(count, threads) && !team->done_within({}); ++i) {
      try {
        team->crew.start(Crew::Role::Io, [&team = *team] { team.serve(); });
      } catch (const Error&) {
        if (i == 0) throw;
        break;  // Those that there are will do.
      }
    }
    for (; !team->done_within(std::chrono::milliseconds(20)); check_stop())
      team->crew.check_overdue(timeout);
  } catch (...) {
    team->crew.ask_to_stop();
    team->crew.finish();
    throw;
  }
  team->crew.finish();
  if (team->failure) std::rethrow_exception(team->failure);
}

}  // namespace safeio
