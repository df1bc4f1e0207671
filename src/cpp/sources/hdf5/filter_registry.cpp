#include "sources/hdf5/filter_registry.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "sources/hdf5/lzf.h"

namespace safeio::hdf5 {
namespace {

constexpr auto kNames = std::to_array<std::pair<int, std::string_view>>({
    {1, "gzip"},
    {2, "shuffle"},
    {3, "fletcher32"},
    {4, "szip"},
    {5, "nbit"},
    {6, "scaleoffset"},
    {307, "bzip2"},
    {32000, "lzf"},
    {32001, "blosc"},
    {32004, "lz4"},
    {32008, "bitshuffle"},
    {32013, "zfp"},
    {32015, "zstd"},
    {32026, "blosc2"},
});

/// LZF as a filter of the library's, for the datasets that only H5Dread can read.
size_t lzf_filter(unsigned flags, size_t count, const unsigned* values, size_t bytes,
                  size_t* capacity, void** buffer) noexcept {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  constexpr size_t kMostGrowth = 88;  // Three bytes stand for 264 at most.
  // h5py notes the size of a chunk, though too small a one for data of varying length.
  size_t size = std::min(count >= 3 && values[2] > 0 ? values[2] : bytes, bytes * kMostGrowth);
  for (; size > 0 && size < 2 * bytes * kMostGrowth; size *= 2) {
    auto* out = static_cast<uint8_t*>(H5allocate_memory(size, false));
    if (out == nullptr) return 0;
    const auto got = lzf_decompress({static_cast<const uint8_t*>(*buffer), bytes}, {out, size});
    H5free_memory(got ? std::exchange(*buffer, out) : out);
    if (!got) continue;
    *capacity = size;
    return *got;
  }
  return 0;
}

}  // namespace

std::vector<Filter> filters_of(hid_t creation) {
  std::vector<Filter> filters(static_cast<size_t>(CHECK_HDF5(H5Pget_nfilters(creation))));
  for (unsigned i = 0; i < filters.size(); ++i) {
    Filter& filter = filters[i];
    std::array<char, 64> name{};
    size_t values = 1;
    unsigned flags = 0;
    filter.id = CHECK_HDF5(H5Pget_filter2(creation, i, &flags, &values, &filter.first_value,
                                          name.size() - 1, name.data(), nullptr));
    const auto* known = std::ranges::find(kNames, filter.id, [](auto pair) { return pair.first; });
    filter.name = known != kNames.end() ? known->second : name.data();
    if (filter.name.empty()) filter.name = cat("filter ", filter.id);
  }
  return filters;
}

void require_filters(const std::vector<Filter>& filters) {
  for (const Filter& filter : filters) {
    // Not checked: a failed search for a plugin means the same as one that finds nothing.
    if (H5Zfilter_avail(filter.id) > 0) continue;
    if (filter.id == Filter::kLzf) {
      static const H5Z_class2_t lzf{.version = H5Z_CLASS_T_VERS,
                                    .id = Filter::kLzf,
                                    .decoder_present = 1,
                                    .name = "lzf",
                                    .filter = lzf_filter};
      CHECK_HDF5(H5Zregister(&lzf));
      continue;
    }
    throw Error(ErrorKind::HDF5,
                cat("the dataset needs the HDF5 filter ", quote(filter.name), " (number ",
                    filter.id, "), which is not installed"),
                "run `pip install hdf5plugin`, which has the common filters, or set "
                "HDF5_PLUGIN_PATH to the folder that holds this one");
  }
}

}  // namespace safeio::hdf5
