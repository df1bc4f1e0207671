// A .rec file, with or without an .idx.

#include "sources/box_row_source.h"
#include "sources/recordio/framing.h"
#include "sources/recordio/record_source.h"
#include "sources/recordio/scan.h"
#include "support.h"

using namespace safeio;
using namespace safeio::testing;

namespace {

void check_round_trip(Bytes payload) {
  const std::string framed = recordio::frame(payload);
  const File file(
      scratch_file("framed.rec", {reinterpret_cast<const uint8_t*>(framed.data()), framed.size()}));
  Scratch scratch;
  REQUIRE(as_text(recordio::read_record(file, 0, 0, {}, scratch).payload) == as_text(payload));
}

void check_spans_tile(const File& file) {
  uint64_t end = 0;
  recordio::scan(file, [&](const recordio::Span& span) {
    REQUIRE(span.offset == end && span.size > 0);
    end += span.size;
  });
  REQUIRE(end == file.size());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  recordio::RecordFile files;
  if (const auto index = input.take_first_file()) files.index = scratch_file("a.idx", *index);
  files.path = scratch_file("a.rec", input.file);
  LabelOptions labels;
  if (input.choose(2) == 1) labels.dtype = kFloat32;
  if (input.choose(4) == 1) labels.width = Field::kVarying;
  if (input.choose(8) == 1) check_round_trip(input.file);
  succeeds([&] {
    const recordio::RecordSource source({files}, labels, {});
    const std::vector<Outcome> outcomes = read_both_ways(source);
    SampleReader label_reader(source, source.label_reader());
    for (int64_t position = 0; position < std::ssize(outcomes); ++position) {
      if (!outcomes[position]) continue;
      const Outcome alone = outcome_of(label_reader, position);
      REQUIRE(alone && alone->at(1) == outcomes[position]->at(1));
    }
    if (!files.index) check_spans_tile(File(files.path));
  });
  succeeds([&] {
    const auto records = std::make_shared<recordio::RecordSource>(
        std::vector{files}, LabelOptions{.dtype = kFloat32, .width = Field::kVarying}, Limits{});
    read_both_ways(*box_row_source(records, {.room = 15}));
  });
  return 0;
}
