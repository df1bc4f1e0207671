#include "sources/hdf5/format/superblock.h"

#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>

#include "io/sniff.h"
#include "sources/hdf5/format/cache_image.h"
#include "sources/hdf5/format/object.h"
#include "storage/errand.h"

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n", kSuperblock = "superblock";
constexpr const char* kCopyAgain =
    "copy or download it again; if its writer was killed, write it again";

/// The signature follows a user block of 0, 512, 1,024, 2,048... bytes.
std::optional<uint64_t> find_signature(const File& file) {
  for (uint64_t at = 0; at < file.size(); at = std::max<uint64_t>(2 * at, 512)) {
    std::array<uint8_t, kSignature.size()> found{};
    file.read_some(at, found.data(), found.size());
    if (as_text(found) == kSignature) return at;
  }
  return std::nullopt;
}

Error not_hdf5(const File& file) {
  std::array<uint8_t, 512> buffer{};
  const Bytes start(buffer.data(), file.read_some(0, buffer.data(), buffer.size()));
  const std::string_view text = as_text(start);
  const Content content = identify(start);
  Error error(ErrorKind::Format, "this is not an HDF5 file: it holds " + describe(start),
              "check the path; if it is right, copy or download the file again");
  if (content == Content::HDF5) {
    error.cause = "the HDF5 file is cut short or damaged: its signature is incomplete";
    error.fault = Fault::CutShort;
  } else if (text.empty()) {
    error.cause = "this is not an HDF5 file: it is empty";
    error.fault = Fault::CutShort;
  } else if (text.starts_with("CDF\1") || text.starts_with("CDF\2") || text.starts_with("CDF\5")) {
    error.cause = "this is not an HDF5 file: it is netCDF in the classic format";
    error.hint = "convert it to netCDF-4, with `nccopy -k nc4` or xarray's to_netcdf";
  } else if (text.starts_with("\x0e\x03\x13\x01")) {
    error.cause = "this is not an HDF5 file: it is HDF4";
    error.hint = "convert it with h4toh5";
  } else if (text.starts_with("MATLAB")) {
    error.hint =
        "in MATLAB, save it again with save(..., '-v7.3'); or read it with scipy.io.loadmat";
  } else if (content == Content::NumPy) {
    error.hint = "read it with numpy.load, and write its arrays with h5py";
  } else if (content == Content::Compressed) {
    error.hint = "decompress it first";
  } else if (content == Content::RecordIO) {
    error.hint = "open it with safeio.RecordSource";
  }
  return error;
}

/// It keeps no lock: a later write is noticed as any is.
void refuse_if_locked(const File& file) {
  const char* setting = std::getenv("HDF5_USE_FILE_LOCKING");
  if (setting != nullptr && (setting == std::string("FALSE") || setting == std::string("0")))
    return;
  const std::shared_ptr<Storage>& storage = file.storage();
  if (storage->descriptor() < 0) return;
  const bool locked = blocking(storage->name(), [storage = storage] {
    if (::flock(storage->descriptor(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
    ::flock(storage->descriptor(), LOCK_UN);
    return false;
  });
  if (!locked) return;
  throw format_error("lock", "the file is locked by a program that has it open for writing",
                     "close it there first; that may be an h5py.File in this very process");
}

/// What the superblock says beyond the Volume.
struct Claims {
  uint64_t size = 0;
  bool being_written = false, split = false;
};

Claims parse(Bytes bytes, Volume& volume) {
  Cursor start(bytes, {}, kSuperblock);
  start.skip(kSignature.size());
  const unsigned version = start.version(0, 3);
  if (version < 2) start.skip(4);
  const Widths widths = volume.widths = {start.byte(), start.byte()};
  for (const size_t width : {widths.address, widths.length})
    start.require(width == 2 || width == 4 || width == 8, "its addresses have an unknown width");
  Claims claims;
  Cursor at(start.take(start.left()), widths, kSuperblock);
  const uint8_t flags = at.byte();
  if (version < 2) at.skip(version == 0 ? 8 : 12);
  const uint64_t base = at.address(), extension = at.address();
  claims.size = at.address() - base;
  if (version < 2) {
    claims.split = at.address() != kNone;
    at.skip(widths.length);
    volume.root = at.address();
  } else {
    volume.extension = extension;
    volume.root = at.address();
    at.skip(4);
    verify_checksum(bytes.first(bytes.size() - at.left()), kSuperblock);
    claims.being_written = version == 3 && (flags & 5) != 0;
  }
  return claims;
}

Volume read_superblock(Access& access, size_t number) {
  const File& file = access.file(number);
  refuse_if_locked(file);
  const std::optional<uint64_t> base = find_signature(file);
  if (!base) throw not_hdf5(file);
  Volume volume{.file = number, .base = *base, .size = file.size() - *base};
  Claims claims;
  try {
    claims = parse(access.read_up_to(volume, 0, 128, kSuperblock), volume);
  } catch (Error& error) {
    if (error.kind != ErrorKind::HDF5 || !error.hint.empty()) throw;
    error.cause = "the HDF5 file's header is damaged or cut short: " + error.cause;
    error.hint = kCopyAgain;
    error.fault = Fault::CutShort;
    throw;
  }
  if (claims.being_written) {
    throw format_error(kSuperblock, "the file is marked as open for writing",
                       "close it in its writer; if that was killed, run `h5clear -s` on a copy");
  }
  if (claims.split) {
    throw format_error(kSuperblock,
                       "the file is damaged, or is one piece of a family or a split file",
                       "join the pieces with h5repart or h5repack");
  }
  if (claims.size > volume.size) {
    Error error(ErrorKind::Format,
                cat("the HDF5 file is cut short: it has ", with_commas(*base + volume.size),
                    " of its ", with_commas(*base + claims.size), " bytes"),
                kCopyAgain);
    error.fault = Fault::CutShort;
    throw std::move(error);
  }
  if (volume.extension == kNone) return volume;
  const Buffer image = Object(access, {volume, volume.extension}).own(Message::CacheImage);
  if (!image.empty())
    volume.moves = access.files.keep(number, read_cache_image(access, volume, image));
  return volume;
}

}  // namespace

bool has_signature(const File& file) { return find_signature(file).has_value(); }

Volume open_volume(Access& access, const std::string& path) {
  try {
    return read_superblock(access, access.files.set.number_of(path));
  } catch (Error& error) {
    error.at({.path = path});
    throw;
  }
}

}  // namespace safeio::hdf5
