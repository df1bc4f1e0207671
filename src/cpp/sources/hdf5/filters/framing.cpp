#include "sources/hdf5/filters/framing.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace safeio::hdf5 {
namespace {

/// Walks an LZ4 block, and says whether it gives exactly `wanted` bytes from within itself.
bool lz4_gives(Bytes block, uint64_t wanted) {
  uint64_t at = 0, made = 0;
  const auto extended = [&](uint64_t length) {
    for (bool more = length == 15; more && at < block.size(); ++at) {
      length += block[at];
      more = block[at] == 255;
    }
    return length;
  };
  while (at < block.size()) {
    const uint8_t token = block[at++];
    const uint64_t literals = extended(token >> 4);
    at += literals;
    made += literals;
    if (at + 2 > block.size()) return at == block.size() && made == wanted;
    const auto distance = load<uint16_t>(&block[at]);
    if (distance == 0 || distance > made) return false;
    at += 2;
    made += extended(token & 15) + 4;
  }
  return false;
}

bool check_bitshuffle(Bytes rest, uint64_t total, uint64_t step, uint64_t element, bool lz4) {
  const uint64_t loose = total % (8 * element);  // What is left over is stored as it is.
  if (step % (8 * element) != 0 || step > std::max<uint64_t>(total, 1 << 26)) return false;
  for (uint64_t done = 0; done < total - loose; done += step) {
    const std::optional<Bytes> block = next_block(rest);
    if (!block || (lz4 && !lz4_gives(*block, std::min(step, total - loose - done)))) return false;
  }
  return rest.size() >= loose;
}

}  // namespace

std::optional<Bytes> next_block(Bytes& rest) {
  if (rest.size() < 4 || load_be32(rest.data()) > rest.size() - 4) return std::nullopt;
  const size_t size = load_be32(rest.data());
  return std::exchange(rest, rest.subspan(4 + size)).subspan(4, size);
}

bool is_well_framed(const Filter& filter, Bytes chunk, uint64_t most) {
  const std::vector<unsigned>& values = filter.values;
  if (filter.id == Filter::kBlosc) return values.size() >= 4;  // Codecs has seen to the chunk.
  if (filter.id != Filter::kBitshuffle) return true;
  if (values.size() < 3 || values[2] == 0) return false;
  if (values.size() < 5 || (values[4] != 2 && values[4] != 3))
    return values.size() < 4 || values[3] <= std::max<uint64_t>(most, 1 << 20);
  if (chunk.size() < 12 || load_be32(chunk.data()) != 0) return false;
  const uint64_t total = load_be32(&chunk[4]), step = load_be32(&chunk[8]);
  return total <= most && step > 0 &&
         check_bitshuffle(chunk.subspan(12), total, step, values[2], values[4] == 2);
}

}  // namespace safeio::hdf5
