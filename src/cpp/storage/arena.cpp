#include "storage/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace safeio {
namespace {

constexpr size_t kSmallest = 128 << 10, kSlab = 64 << 20;

void unmap(std::span<uint8_t> memory) {
  if (!memory.empty()) ::munmap(memory.data(), memory.size());
}

struct MappedPiece : Piece {
  MappedPiece() : Piece(0) {}
  ~MappedPiece() { unmap(pages); }
  MappedPiece(const MappedPiece&) = delete;
  MappedPiece& operator=(const MappedPiece&) = delete;

  std::span<uint8_t> pages;
};

}  // namespace

Arena::~Arena() { unmap(left_); }

std::shared_ptr<Piece> Arena::take(size_t size) {
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  const size_t bytes = (size + Scratch::kSlack + page - 1) / page * page;
  if (size < kSmallest) return std::make_shared<Piece>(size);
  if (bytes > left_.size()) {
    const size_t more = std::max(bytes, kSlab);
    void* slab = ::mmap(nullptr, more, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab == MAP_FAILED) throw std::bad_alloc();
    ::madvise(slab, more, MADV_HUGEPAGE);
    unmap(left_);
    left_ = {static_cast<uint8_t*>(slab), more};
  }
  auto piece = std::make_shared<MappedPiece>();
  piece->pages = left_.first(bytes);
  piece->data = left_.data();
  piece->size = size;
  left_ = left_.subspan(bytes);
  return piece;
}

}  // namespace safeio
