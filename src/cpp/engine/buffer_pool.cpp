#include "engine/buffer_pool.h"

#include <sys/mman.h>

#include <new>

namespace safeio {

Buffer allocate_buffer(size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  if (bytes < kHugePage) {
    constexpr std::align_val_t kCacheLine{64};
    return {static_cast<uint8_t*>(operator new(bytes, kCacheLine)),
            [](uint8_t* memory) { operator delete(memory, kCacheLine); }};
  }
  // Mapped, so that freeing it returns it to the system at once.
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  ::madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<uint8_t*>(memory), [bytes](uint8_t* start) { ::munmap(start, bytes); }};
}

BufferPool::BufferPool(size_t bytes, size_t most_idle) : bytes_(bytes), most_idle_(most_idle) {
  idle_.reserve(most_idle);  // So that `release`, which runs in deleters, cannot throw.
}

Buffer BufferPool::acquire() {
  Buffer buffer;
  uint64_t loan = 0;
  {
    const std::lock_guard lock(mutex_);
    const bool lent = !idle_lent_.empty() && lent_in_ == fork_generation();
    if (lent) loan = loan_;
    if (std::vector<Buffer>& from = lent ? idle_lent_ : idle_; !from.empty()) {
      buffer = std::move(from.back());
      from.pop_back();
    }
  }
  if (!buffer) buffer = allocate_buffer(bytes_);
  uint8_t* memory = buffer.get();
  return {memory, [pool = weak_from_this(), buffer = std::move(buffer), loan](uint8_t*) mutable {
            if (const auto alive = pool.lock()) alive->release(std::move(buffer), loan);
            buffer.reset();
          }};
}

void BufferPool::lend(Buffer buffer) {
  if (lent_in_ != fork_generation()) recall();
  const std::lock_guard lock(mutex_);
  idle_lent_.reserve(++lent_);
  idle_lent_.push_back(std::move(buffer));
}

void BufferPool::recall() {
  std::vector<Buffer> dropped;  // After the lock, since their deleters are the lender's.
  const std::lock_guard lock(mutex_);
  dropped.swap(idle_lent_);
  lent_ = 0;
  lent_in_ = fork_generation();
  ++loan_;
}

void BufferPool::release(Buffer buffer, uint64_t loan) {
  const std::lock_guard lock(mutex_);
  if (loan == loan_) {
    idle_lent_.push_back(std::move(buffer));
  } else if (loan == 0 && idle_.size() < most_idle_) {
    idle_.push_back(std::move(buffer));
  }
}

Buffer GrowingPool::acquire(size_t bytes) {
  // One outsized batch must not set the size of all that follow. Nor must one small batch cost the
  // large ones their memory, whose pages are dear to get again.
  constexpr size_t kPatience = 16;
  std::shared_ptr<BufferPool> pool;
  size_t small = 0;
  {
    const std::lock_guard lock(mutex_);
    pool = pool_;
    small = small_in_a_row_ = pool && bytes < pool->buffer_bytes() / 8 ? small_in_a_row_ + 1 : 0;
  }
  // A pool has a mutex of its own, so it is made and dropped outside this one.
  if (!pool || bytes > pool->buffer_bytes() || small >= kPatience) {
    pool = std::make_shared<BufferPool>(bytes + bytes / 4, most_idle_);
    std::shared_ptr<BufferPool> replaced = pool;
    const std::lock_guard lock(mutex_);
    pool_.swap(replaced);
  }
  return pool->acquire();
}

}  // namespace safeio
