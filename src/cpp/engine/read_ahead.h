#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "sources/source.h"

namespace safeio {

/// Asks the storage for samples before the workers reach them, so that many requests are in
/// flight at once. It works only for a while after a slow read, and so costs cached data nothing.
class ReadAhead {
 public:
  /// `source` and `positions` must outlive it.
  ReadAhead(const Source& source, std::span<const int64_t> positions)
      : source_(source), positions_(positions) {}
  ~ReadAhead();
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;

  /// How often the calling thread has had to wait. Being preempted doesn't count.
  static int64_t waits();

  /// Tells it that the calling worker has read up to `place`, how long a sample took, and what
  /// `waits()` was before.
  void report(size_t place, int64_t nanoseconds_a_read, int64_t earlier_waits);

 private:
  void run();

  const Source& source_;
  std::span<const int64_t> positions_;
  std::atomic<size_t> active_until_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  size_t next_ = 0, goal_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace safeio
