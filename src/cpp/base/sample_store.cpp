#include "base/sample_store.h"

namespace safeio {

SampleStore::SampleStore(int64_t samples, uint64_t budget)
    : slots_(budget == 0 ? 0 : samples), budget_(budget) {}

SampleStore::~SampleStore() {
  for (const auto& slot : slots_) delete[] slot.load();
}

Bytes SampleStore::find(int64_t position) const {
  const uint8_t* block =
      slots_.empty() ? nullptr : slots_[position].load(std::memory_order_acquire);
  if (block == nullptr) return {};
  return {block + sizeof(size_t), load<size_t>(block)};
}

void SampleStore::insert(int64_t position, Bytes head, Bytes body) {
  const size_t size = head.size() + body.size();
  if (!has_room(size)) return;
  auto block = std::make_unique_for_overwrite<uint8_t[]>(sizeof size + size);
  std::memcpy(block.get(), &size, sizeof size);
  std::ranges::copy(body, std::ranges::copy(head, block.get() + sizeof size).out);
  uint8_t* empty = nullptr;
  if (used_.fetch_add(cost(size)) + cost(size) <= budget_ &&
      slots_[position].compare_exchange_strong(empty, block.get())) {
    [[maybe_unused]] const uint8_t* now_the_slots = block.release();
  } else {
    used_ -= cost(size);
  }
}

}  // namespace safeio
