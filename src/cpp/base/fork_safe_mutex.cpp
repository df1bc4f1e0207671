#include "base/fork_safe_mutex.h"

#include <pthread.h>

#include <set>

namespace safeio {
namespace {

struct Registry {
  std::mutex outermost, mutex;
  std::set<ForkSafeMutex*> members;
  unsigned generation = 0;
};

Registry& registry();

void lock_all() {
  registry().outermost.lock();
  registry().mutex.lock();
  for (ForkSafeMutex* member : registry().members) member->lock();
}

void unlock_all() {
  for (ForkSafeMutex* member : registry().members) member->unlock();
  registry().mutex.unlock();
  registry().outermost.unlock();
}

void enter_child() {
  ++registry().generation;
  unlock_all();
}

Registry& registry() {
  // Never destroyed: members may outlive static destruction.
  static Registry* const instance = [] {
    auto* created = new Registry;
    pthread_atfork(lock_all, unlock_all, enter_child);
    return created;
  }();
  return *instance;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::lock_guard lock(registry().mutex);
  registry().members.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard lock(registry().mutex);
  registry().members.erase(this);
}

std::mutex& outermost_mutex() { return registry().outermost; }

unsigned fork_generation() { return registry().generation; }

}  // namespace safeio
