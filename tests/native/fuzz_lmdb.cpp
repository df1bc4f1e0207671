// An LMDB file of Caffe's Datums, or a BlobProto.

#include "sources/lmdb/datum_source.h"
#include "support.h"

using namespace safeio;
using namespace safeio::testing;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  succeeds([&] { REQUIRE(!lmdb::parse_blob(input.file).values.empty()); });
  succeeds([&] {
    const lmdb::DatumSource source(scratch_file("data.mdb", input.file), input.choose(2) == 1, {});
    read_both_ways(source);
    SampleReader labels(source, source.label_reader());
    for (int64_t position = 0; position < source.size(); ++position) outcome_of(labels, position);
  });
  return 0;
}
