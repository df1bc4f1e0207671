#include "base/bytes.h"

#include <sys/mman.h>
#include <unistd.h>

namespace safeio {

void Scratch::return_pages(std::span<uint8_t> memory) {
  constexpr size_t kSmallest = 128 << 10;
  if (memory.size() < kSmallest) return;
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  memory = memory.subspan(-reinterpret_cast<uintptr_t>(memory.data()) % page);
  ::madvise(memory.data(), memory.size() / page * page, MADV_DONTNEED);
}

}  // namespace safeio
