#include "io/crc32c.h"

#include <array>

#if defined(__x86_64__)
#include <nmmintrin.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace safeio {
namespace {

constexpr auto kTable = [] {
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t sum = byte;
    for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ (sum % 2 == 1 ? 0x82F63B78 : 0);
    table[byte] = sum;
  }
  return table;
}();

#if defined(__x86_64__)

bool has_instruction() { return __builtin_cpu_supports("sse4.2"); }

[[gnu::target("sse4.2")]] uint32_t add_words(uint32_t sum, Bytes words) {
  uint64_t wide = sum;
  for (size_t i = 0; i < words.size(); i += 8)
    wide = _mm_crc32_u64(wide, load<uint64_t>(&words[i]));
  return static_cast<uint32_t>(wide);
}

#elif defined(__aarch64__)

bool has_instruction() { return (::getauxval(AT_HWCAP) & HWCAP_CRC32) != 0; }

uint32_t add_words(uint32_t sum, Bytes words) {
  // GCC and clang spell the target attribute differently.
  for (size_t i = 0; i < words.size(); i += 8)
    asm(".arch_extension crc\ncrc32cx %w0, %w0, %x1" : "+r"(sum) : "r"(load<uint64_t>(&words[i])));
  return sum;
}

#else

bool has_instruction() { return false; }
uint32_t add_words(uint32_t sum, Bytes /*words*/) { return sum; }

#endif

}  // namespace

uint32_t crc32c(Bytes bytes) {
  static const bool fast = has_instruction();
  const size_t whole = fast ? bytes.size() / 8 * 8 : 0;
  uint32_t sum = whole > 0 ? add_words(UINT32_MAX, bytes.first(whole)) : UINT32_MAX;
  for (const uint8_t byte : bytes.subspan(whole)) sum = sum >> 8 ^ kTable[(sum ^ byte) & 0xFF];
  return ~sum;
}

}  // namespace safeio
