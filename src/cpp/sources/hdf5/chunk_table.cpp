#include "sources/hdf5/chunk_table.h"

#include <algorithm>
#include <limits>

namespace safeio::hdf5 {
namespace {

// Older versions either lack H5Dchunk_iter or give its offsets in other units. There each chunk
// takes a search from the start of the index, which only a small dataset can afford.
#define SAFEIO_CHUNK_ITER H5_VERSION_GE(1, 14, 1)
constexpr uint64_t kMostChunks = SAFEIO_CHUNK_ITER ? 1 << 22 : 256;

/// Whether addresses count a user block depends on the version.
bool has_user_block(hid_t dataset) {
  const Id file(CHECK_HDF5(H5Iget_file_id(dataset)));
  const Id creation(CHECK_HDF5(H5Fget_create_plist(file)));
  hsize_t size = 0;
  CHECK_HDF5(H5Pget_userblock(creation, &size));
  return size > 0;
}

/// Where only a later axis can grow, some versions list chunks under the wrong coordinates.
bool grows_sideways(hid_t space, size_t rank) {
  Dims most(rank);
  CHECK_HDF5(H5Sget_simple_extent_dims(space, nullptr, most.data()));
  return most[0] != H5S_UNLIMITED && std::ranges::count(most, H5S_UNLIMITED) > 0;
}

}  // namespace

ChunkTable::ChunkTable(hid_t dataset, const Header& header) : chunk_(header.chunk) {
  for (size_t i = 0; i < chunk_.size(); ++i)
    grid_.push_back(header.shape[i] / chunk_[i] + (header.shape[i] % chunk_[i] != 0 ? 1 : 0));
  const Id space(CHECK_HDF5(H5Dget_space(dataset)));
  const uint64_t count = volume(grid_);
  if (count == 0 || count > kMostChunks) return;
  if (has_user_block(dataset) || grows_sideways(space, grid_.size())) return;
  places_.resize(count);
  // A damaged index is then met chunk by chunk, so that the rest of the rows still load.
  if (!fill(dataset, space)) places_ = std::vector<ChunkPlace>();
}

size_t ChunkTable::number_of(const hsize_t* at) const {
  size_t number = 0;
  for (size_t i = 0; i < grid_.size(); ++i) number = number * grid_[i] + at[i] / chunk_[i];
  return number;
}

bool ChunkTable::add(const hsize_t* at, unsigned skipped, haddr_t offset, hsize_t size) noexcept {
  for (size_t i = 0; i < grid_.size(); ++i) {
    if (at[i] % chunk_[i] != 0 || at[i] / chunk_[i] >= grid_[i]) return false;
  }
  ChunkPlace& place = places_[number_of(at)];
  if (place.size != 0 || size > std::numeric_limits<uint32_t>::max()) return false;
  place = {offset, static_cast<uint32_t>(size), skipped};
  return true;
}

bool ChunkTable::fill(hid_t dataset, [[maybe_unused]] hid_t space) {
#if SAFEIO_CHUNK_ITER
  const auto visit = [](const hsize_t* at, unsigned skipped, haddr_t offset, hsize_t size,
                        void* table) noexcept -> int {
    const bool added = static_cast<ChunkTable*>(table)->add(at, skipped, offset, size);
    return added ? H5_ITER_CONT : H5_ITER_ERROR;
  };
  return H5Dchunk_iter(dataset, H5P_DEFAULT, visit, this) >= 0;
#else
  hsize_t count = 0, size = 0;
  if (H5Dget_num_chunks(dataset, space, &count) < 0) return false;
  Dims at(grid_.size());
  for (hsize_t i = 0; i < count; ++i) {
    unsigned skipped = 0;
    haddr_t offset = 0;
    if (H5Dget_chunk_info(dataset, space, i, at.data(), &skipped, &offset, &size) < 0) return false;
    if (!add(at.data(), skipped, offset, size)) return false;
  }
  return true;
#endif
}

}  // namespace safeio::hdf5
