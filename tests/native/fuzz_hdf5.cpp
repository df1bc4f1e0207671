// HDF5 files: every dataset and member that one lists, along either end, and its groups as samples.

#include <numeric>

#include "sources/hdf5/group_source.h"
#include "sources/hdf5/hdf5_source.h"
#include "support.h"

using namespace safeio;
using namespace safeio::testing;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  const std::string path = scratch_file("a.h5", input.file);
  const Limits limits{.record_bytes = 1 << 12, .chunk_bytes = 1 << 16, .nesting = 8};
  const bool reversed = input.choose(2) == 1;
  const uint64_t memory = input.choose(2) == 1 ? 0 : 1 << 16;
  // A file may name any other path, such as a folder's, and that is no damage to one record.
  const auto attempt = [](const auto& action) {
    succeeds([&] {
      try {
        action();
      } catch (const Error& error) {
        if (error.kind != ErrorKind::Storage) throw;
      }
    });
  };
  std::vector<hdf5::FieldSpec> fields;
  attempt([&] {
    hdf5::describe(path, {}, true, limits, [&](auto& name, const hdf5::Item* item, auto& refusal) {
      if (item == nullptr || !refusal.empty() || item->dataset.shape().empty()) return;
      std::vector<size_t> axes(item->dataset.shape().size());
      std::iota(axes.begin(), axes.end(), 0);
      if (reversed) std::ranges::reverse(axes);
      if (fields.size() < 6)
        fields.push_back({name, name, {path}, axes, item->element.dtype, true});
    });
  });
  for (const hdf5::FieldSpec& field : fields)
    attempt([&] { read_both_ways(hdf5::HDF5Source({field}, memory, limits)); });
  const char* pattern = input.choose(2) == 0 ? "*/x" : "*";
  attempt([&] { read_both_ways(hdf5::GroupSource({path}, {{"x", pattern}}, true, limits)); });
  return 0;
}
