// A tar or a TFRecord file, plain or compressed, with or without a sidecar.

#include "io/crc32c.h"
#include "sources/shards/indexing.h"
#include "sources/shards/shard_source.h"
#include "sources/shards/survey.h"
#include "support.h"

using namespace safeio;
using namespace safeio::shards;
using namespace safeio::testing;

namespace {

// A fuzzer would never get past the checksums by itself.

void mend_tar(std::vector<uint8_t>& file) {
  for (size_t at = 0; at + 512 <= file.size(); at += 512) {
    if (std::memcmp(&file[at + 257], "ustar", 5) != 0) continue;
    std::memset(&file[at + 148], ' ', 8);
    unsigned sum = 0;
    for (size_t i = 0; i < 512; ++i) sum += file[at + i];
    std::snprintf(reinterpret_cast<char*>(&file[at + 148]), 7, "%06o", sum);
  }
}

void mend_tfrecord(std::vector<uint8_t>& file) {
  const auto seal = [&](size_t start, size_t count) {
    const uint32_t sum = std::rotr(crc32c(Bytes(file).subspan(start, count)), 15) + 0xA282EAD8;
    std::memcpy(&file[start + count], &sum, sizeof sum);
  };
  for (size_t at = 0; at + 16 <= file.size();) {
    const auto length = load<uint64_t>(&file[at]);
    seal(at, 8);
    if (length > file.size() - at - 16) break;
    seal(at + 12, length);
    at += 16 + length;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  std::vector<std::string> sidecars;
  if (const auto sidecar = input.take_first_file()) sidecars = {scratch_file("a.idx", *sidecar)};
  std::vector<uint8_t> file(input.file.begin(), input.file.end());
  const bool tar = input.choose(2) == 0;
  if (input.choose(2) == 1) (tar ? mend_tar : mend_tfrecord)(file);
  const Format& format = tar ? tar_format() : tfrecord_format();
  const std::vector<Wish> wishes = {{"data", {"jpg", "image"}},
                                    {"label", {"cls", "label"}, true},
                                    {"values", {"npy", "floats"}, true, input.choose(2) == 1},
                                    {"text", {"txt"}, true}};
  const Limits limits{.record_bytes = 1 << 20};
  succeeds([&] {
    const auto opened = ShardFiles::open(format, {{.path = scratch_file("a", file)}});
    const KeptIndexes kept{.find_sidecars = [&](auto&) { return KeptIndexes::Sidecars{sidecars}; }};
    const auto set = index_shards(opened, 1 << 20, limits, kept);
    const Index& index = set->indexes[0];
    for (size_t row = 0; row < index.size(); ++row) {
      REQUIRE(index[row].start <= index[row].end);
      REQUIRE(index[row].size() > 0 || index[row].damage != Damage::None);
    }
    read_both_ways(ShardSource(set, survey(*set, wishes).columns));
  });
  return 0;
}
