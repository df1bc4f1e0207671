#include "sources/hdf5/format/cache_image.h"

namespace safeio::hdf5 {

Moves read_cache_image(Access& access, const Volume& volume, Bytes message) {
  constexpr std::string_view kPart = "image of HDF5's cache";
  Cursor place(message, volume.widths, kPart);
  place.version(0, 0);
  const uint64_t start = place.address();
  const Buffer image = access.read(volume, start, place.length(), kPart);
  verify_checksum(image, kPart);
  Cursor at(image, volume.widths, kPart);
  at.signature("MDCI");
  at.version(0, 0);
  at.skip(1 + volume.widths.length);
  Moves moves;
  for (uint64_t left = at.number(4); left > 0; --left) {
    at.skip(8);
    const uint64_t parents = at.number(2);
    at.skip(4);
    const uint64_t address = at.address(), size = at.length();
    at.skip(parents * volume.widths.address);
    moves[address] = {start + image.size() - at.left(), size};
    at.skip(size);
  }
  return moves;
}

}  // namespace safeio::hdf5
