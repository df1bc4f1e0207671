#include "image/jpeg/cached_decoder.h"

#include "image/jpeg/leftover.h"
#include "image/jpeg/library_decoder.h"
#include "storage/disk_cache.h"

namespace safeio::jpeg {
namespace {

/// A smaller file is decoded in the time that an entry takes to open, and would waste most of a
/// block.
constexpr size_t kSmallestFile = 4096;

bool same_pixels(const View& a, const View& b) {
  for (int y = 0; y < a.height; ++y) {
    if (std::memcmp(a.row(y), b.row(y), a.row_bytes()) != 0) return false;
  }
  return true;
}

}  // namespace

struct CachedDecoder::Request {
  const Decoding& job;
  const Frame& frame;
  Grid grid;
  int planes;
  DiskCache& cache;
  std::string key;

  void keep(Bytes packed) const { cache.keep(key, {&packed, 1}); }
};

std::optional<View> CachedDecoder::decode(const Decoding& job, const Frame& frame, Rect rect,
                                          Fingerprint& fingerprint, DiskCache& cache,
                                          SeekingDecoder& scans) {
  const std::optional<Grid> grid = Grid::of(frame);
  if (!grid || job.file.size() < kSmallestFile) return std::nullopt;
  const int planes = planes_for(frame, job.channels);
  const Request request{job,    frame, *grid,
                        planes, cache, fingerprint.key(planes == 1 ? 'Y' : 'C', kPackedVersion)};

  if (const std::optional<CacheEntry> entry = cache.find(request.key)) {
    if (entry->size() == 0) return std::nullopt;  // See `make_with_library`.
    const auto read = [&](uint64_t offset, size_t count) {
      return entry->read(offset, count, pages_);
    };
    if (std::optional<View> image = paint(request, rect, read, job.pixels)) return image;
  }
  if (!cache.takes_more()) return std::nullopt;

  packer_.start(*grid, planes);
  if (!scans.read_all(job.file, frame, packer_)) return make_with_library(request, rect);
  const Bytes packed = packer_.finish(scans.unexplained_bytes());
  request.keep(packed);
  return paint(request, rect, packed, job.pixels);
}

// libjpeg does more to some files than we would: it knows other colour spaces, and smooths a
// progressive image that lacks scans. Rather than foresee all that, this compares the pixels. A
// file that differs, or that has notices, gets an empty entry, so that nobody tries it again.
View CachedDecoder::make_with_library(const Request& request, Rect rect) {
  const Decoding& job = request.job;
  const Rect whole = Rect::whole(request.frame.header.size);
  const View expected = decode_with_library(job, request.frame, whole, 1, false);
  Bytes packed;
  if (job.notices.empty() && read_blocks_with_library(job, request.frame, request.grid, packer_)) {
    packed = packer_.finish(0);
    const std::optional<View> ours = paint(request, whole, packed, job.spare);
    if (!ours || !same_pixels(*ours, expected)) packed = {};
  }
  request.keep(packed);
  return expected.part(rect);
}

std::optional<View> CachedDecoder::paint(const Request& request, Rect rect,
                                         const PackedReader& read, Scratch& pixels) {
  painter_.start(request.frame, request.grid.sampling, rect, request.job.channels, 1, pixels);
  const auto leftover = unpacker_.unpack(read, request.grid, request.planes, painter_);
  if (!leftover) return std::nullopt;
  if (*leftover != 0) request.job.notices.push_back(leftover_notice(*leftover));
  return painter_.result();
}

std::optional<View> CachedDecoder::paint(const Request& request, Rect rect, Bytes packed,
                                         Scratch& pixels) {
  const auto read = [&](uint64_t offset, size_t count) { return packed.subspan(offset, count); };
  return paint(request, rect, read, pixels);
}

}  // namespace safeio::jpeg
