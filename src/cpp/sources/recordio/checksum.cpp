#include "sources/recordio/checksum.h"

#include <libdeflate.h>

namespace safeio::recordio {
namespace {

constexpr uint64_t kMark = 0xC5A101;
constexpr size_t kBeforeId2 = 16;

uint64_t upper_half(const ImageRecord& record) {
  const Bytes head = record.payload.first(record.payload.size() - record.image.size());
  uint8_t sum = 0;
  for (const uint8_t byte : head.first(kBeforeId2)) sum ^= byte;
  for (const uint8_t byte : head.subspan(ImageRecord::kHeaderBytes)) sum ^= byte;
  return kMark << 8 | sum;
}

}  // namespace

bool claims_checksum(uint64_t id2) { return id2 >> 40 == kMark; }

uint64_t checksum_of(const ImageRecord& record) {
  const Bytes rest = record.payload.subspan(ImageRecord::kHeaderBytes);
  const uint32_t start = libdeflate_crc32(0, record.payload.data(), kBeforeId2);
  return upper_half(record) << 32 | libdeflate_crc32(start, rest.data(), rest.size());
}

bool labels_agree(const ImageRecord& record) { return record.id2 >> 32 == upper_half(record); }

}  // namespace safeio::recordio
