// LZF against the plainest decoder, and the common filters in any order.

#include "sources/hdf5/filters/lzf.h"
#include "sources/hdf5/filters/unfilter.h"
#include "support.h"

using namespace safeio;
using namespace safeio::testing;

namespace {

std::optional<std::vector<uint8_t>> plain_lzf(Bytes in) {
  std::vector<uint8_t> out;
  size_t at = 0;
  const auto next = [&]() -> size_t { return at++ < in.size() ? in[at - 1] : 0; };
  while (at < in.size()) {
    const size_t head = next();
    if (head < 32) {
      for (size_t i = 0; i <= head; ++i) out.push_back(next());
      continue;
    }
    const size_t length = 2 + head / 32 + (head / 32 == 7 ? next() : 0);
    const size_t distance = head % 32 * 256 + next() + 1;
    if (distance > out.size()) return std::nullopt;
    for (size_t i = 0; i < length; ++i) out.push_back(out[out.size() - distance]);
  }
  return at == in.size() ? std::optional(out) : std::nullopt;
}

void check_filters(FuzzInput& input, size_t size) {
  using hdf5::Filter;
  std::vector<Filter> filters(1 + input.choose(4));
  for (Filter& filter : filters) {
    filter.id = std::array{Filter::kLzf, Filter::kShuffle, Filter::kFletcher32, Filter::kDeflate,
                           Filter::kLz4, Filter::kZstd,    Filter::kBlosc}
                    .at(input.choose(7));
    filter.values = {static_cast<unsigned>(input.choose(10))};
  }
  static hdf5::Unfilter unfilter;
  const int skipped = input.choose(4) == 1 ? input.choose(16) : 0;
  std::vector<uint8_t> zeros(size, 0), ones(size, 1);
  if (!succeeds([&] { unfilter.run(filters, skipped, input.file, zeros); })) return;
  unfilter.run(filters, skipped, input.file, ones);
  REQUIRE(zeros == ones);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  const auto expected = plain_lzf(input.file);
  const int needed = static_cast<int>(expected ? expected->size() : input.file.size());
  std::vector<uint8_t> out(
      std::max(needed + (input.choose(2) == 1 ? input.choose(80) - 40 : 0), 1));
  const std::optional<size_t> written = hdf5::lzf_decompress(input.file, out);
  REQUIRE(written.has_value() == (expected && expected->size() <= out.size()));
  if (written) REQUIRE(as_text(out).substr(0, *written) == as_text(*expected));
  check_filters(input, out.size());
  return 0;
}
