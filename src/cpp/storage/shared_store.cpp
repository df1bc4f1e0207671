#include "storage/shared_store.h"

#include <libdeflate.h>

#include <algorithm>

#include "errors/error.h"
#include "storage/machine_memory.h"

namespace safeio {
namespace {

using Word = std::atomic<uint64_t>;
static_assert(Word::is_always_lock_free, "other processes use the same words");

constexpr uint64_t kProbes = 16;
constexpr uint64_t kBytesABlock = 64 << 10;  ///< More than they take on average, by far.

/// The key and the block follow it.
struct BlockHead {
  uint32_t key_size, block_size;
};

}  // namespace

/// The memory holds the count of bytes that blocks have taken, a hash table of their offsets, and
/// the blocks.
struct SharedStore::Table {
  std::unique_ptr<MachineMemory> memory;
  uint64_t slots;

  [[nodiscard]] Word& used() const { return *reinterpret_cast<Word*>(memory->data()); }
  [[nodiscard]] uint64_t start() const { return sizeof(Word) * (1 + slots); }

  [[nodiscard]] Word& slot(std::string_view key, uint64_t probe) const {
    const uint64_t hash = libdeflate_crc32(0, key.data(), key.size());
    return reinterpret_cast<Word*>(memory->data())[1 + (hash + probe * probe) % slots];
  }
};

SharedStore::~SharedStore() { delete table_.load(); }

void SharedStore::join(const std::string& name, uint64_t blocks, uint64_t budget) {
  const uint64_t size = std::min(budget, blocks * kBytesABlock);
  const uint64_t slots = std::min(2 * blocks + kProbes, size / 128);
  if (joined() || slots == 0) return;
  // The 1 is the version of the table's layout.
  auto table =
      std::make_unique<Table>(Table{MachineMemory::join(cat(name, "-1-", slots), size), slots});
  Table* none = nullptr;
  if (table->memory && table_.compare_exchange_strong(none, table.get())) {
    [[maybe_unused]] const Table* now_ours = table.release();
  }
}

Bytes SharedStore::find(std::string_view key) const {
  const Table& table = *table_;
  for (uint64_t probe = 0; probe < kProbes; ++probe) {
    const uint64_t at = table.slot(key, probe);
    if (at == 0) break;
    const uint8_t* stored = table.memory->data() + at + sizeof(BlockHead);
    const auto head = load<BlockHead>(stored - sizeof(BlockHead));
    if (as_text({stored, head.key_size}) == key) return {stored + head.key_size, head.block_size};
  }
  return {};
}

void SharedStore::insert(std::string_view key, Bytes block) {
  const Table& table = *table_;
  const BlockHead head{static_cast<uint32_t>(key.size()), static_cast<uint32_t>(block.size())};
  const uint64_t size = sizeof head + key.size() + block.size();
  uint64_t probe = 0, used = table.used();
  while (probe < kProbes && table.slot(key, probe) != 0) ++probe;
  do {
    if (probe == kProbes || table.start() + used + size > table.memory->size()) return;
  } while (!table.used().compare_exchange_weak(used, used + size));

  uint8_t* to = table.memory->data() + table.start() + used;
  std::memcpy(to, &head, sizeof head);
  std::ranges::copy(block, std::ranges::copy(key, to + sizeof head).out);
  for (; probe < kProbes; ++probe) {
    uint64_t empty = 0;
    if (table.slot(key, probe).compare_exchange_strong(empty, table.start() + used)) return;
  }
}

uint64_t SharedStore::bytes_used() const {
  const Table* table = table_;
  return table != nullptr ? table->start() + table->used() : 0;
}

}  // namespace safeio
