// A Kaldi ark, with or without an scp.

#include "sources/kaldi/kaldi_source.h"
#include "support.h"

using namespace safeio;
using namespace safeio::testing;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  const std::optional<Bytes> scp = input.take_first_file();
  // Without a slash, an scp can name no file outside the scratch folder.
  if (scp && as_text(*scp).find('/') != std::string_view::npos) return 0;
  const std::string ark = scratch_file("a.ark", input.file);
  const kaldi::Options options{.scp = scp.has_value(),
                               .root = ark.substr(0, ark.rfind('/')),
                               .targets = input.choose(2) == 1};
  // A few bytes of a sparse matrix are enough to ask for a dense one as large as the limit.
  Limits limits;
  if (options.targets) limits.record_bytes = 1 << 18;
  succeeds([&] {
    const kaldi::KaldiSource source(scp ? scratch_file("a.scp", *scp) : ark, options, limits);
    read_both_ways(source);
    for (const kaldi::Layout& layout : source.layouts()) REQUIRE(layout.count > 0);
  });
  return 0;
}
