// CNTK's text format, with given streams and with those that the file appears to hold.

#include "sources/ctf/ctf_source.h"
#include "sources/ctf/infer.h"
#include "support.h"

using namespace safeio;
using namespace safeio::testing;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  const std::string path = scratch_file("a.ctf", input.file);
  // One sparse index is enough to ask for a dense sample as large as the limit.
  const Limits limits{.record_bytes = 1 << 16};
  ctf::Options options{.streams = {{"features", "features", 3}, {"labels", "labels", 5, true}},
                       .dtype = input.choose(2) == 0 ? kFloat32 : kFloat64,
                       .csr = input.choose(2) == 1};
  if (input.choose(2) == 1) options.sequences = input.choose(2) == 0;
  succeeds([&] {
    if (input.choose(2) == 1) options.streams = ctf::infer_streams(path, limits);
    if (!options.streams.empty()) read_both_ways(ctf::CtfSource(path, options, limits));
  });
  return 0;
}
