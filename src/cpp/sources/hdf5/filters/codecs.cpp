#include "sources/hdf5/filters/codecs.h"

#include <blosc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "sources/hdf5/filters/framing.h"
#include "sources/hdf5/filters/library.h"

namespace safeio::hdf5 {
namespace {

/// The size of all and that of a block, and then the blocks. One that would not shrink is plain.
std::optional<size_t> lz4(Bytes in, std::span<uint8_t> out) {
  if (in.size() < 12 || load_be32(in.data()) != 0) return std::nullopt;
  const size_t total = load_be32(&in[4]), step = load_be32(&in[8]);
  if (total > out.size() || step == 0) return std::nullopt;
  in = in.subspan(12);
  for (size_t done = 0; done < total; done += step) {
    const size_t wanted = std::min(step, total - done);
    const std::optional<Bytes> block = next_block(in);
    if (!block || std::max(wanted, block->size()) > INT32_MAX) return std::nullopt;
    if (block->size() == wanted) {
      std::ranges::copy(*block, &out[done]);
    } else if (LZ4_decompress_safe(reinterpret_cast<const char*>(block->data()),
                                   reinterpret_cast<char*>(&out[done]),
                                   static_cast<int>(block->size()),
                                   static_cast<int>(wanted)) != static_cast<int>(wanted)) {
      return std::nullopt;
    }
  }
  return total;
}

std::optional<size_t> blosc(const Filter& filter, Bytes in, std::span<uint8_t> out) {
  if (in.size() < BLOSC_MIN_HEADER_LENGTH || in[0] != BLOSC_VERSION_FORMAT) return std::nullopt;
  const auto size = load<uint32_t>(&in[4]), stored = load<uint32_t>(&in[12]);
  size_t valid = 0;
  if (size > out.size() || stored > in.size() ||
      blosc_cbuffer_validate(in.data(), stored, &valid) != 0) {
    return std::nullopt;
  }
  // Blosc may have been built without Snappy, which the plugin has.
  if (in[2] >> 5 == BLOSC_SNAPPY_FORMAT && blosc_compname_to_compcode(BLOSC_SNAPPY_COMPNAME) < 0) {
    require_foreign_filter(filter);
    return undo_foreign(filter, in, out);
  }
  const int made = blosc_decompress_ctx(in.data(), out.data(), size, 1);
  return made == static_cast<int>(size) ? std::optional(size) : std::nullopt;
}

}  // namespace

void Codecs::Free::operator()(libdeflate_decompressor* state) const {
  libdeflate_free_decompressor(state);
}

void Codecs::Free::operator()(ZSTD_DCtx* state) const { ZSTD_freeDCtx(state); }

bool Codecs::has(int filter_id) {
  return filter_id == Filter::kDeflate || filter_id == Filter::kBlosc ||
         filter_id == Filter::kLz4 || filter_id == Filter::kZstd;
}

std::optional<size_t> Codecs::gzip(Bytes in, std::span<uint8_t> out) {
  if (!gzip_) gzip_.reset(libdeflate_alloc_decompressor());
  if (!gzip_) throw std::bad_alloc();
  size_t size = 0;
  const libdeflate_result result =
      libdeflate_zlib_decompress(gzip_.get(), in.data(), in.size(), out.data(), out.size(), &size);
  if (result == LIBDEFLATE_BAD_DATA) return std::nullopt;
  if (result != LIBDEFLATE_SUCCESS)
    throw Error(ErrorKind::Format, "its gzip data inflates to the wrong size");
  return size;
}

std::optional<size_t> Codecs::zstd(Bytes in, std::span<uint8_t> out) {
  if (!zstd_) zstd_.reset(ZSTD_createDCtx());
  if (!zstd_) throw std::bad_alloc();
  const size_t size =
      ZSTD_decompressDCtx(zstd_.get(), out.data(), out.size(), in.data(), in.size());
  return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(size);
}

size_t Codecs::inflate(const Filter& filter, Bytes in, std::span<uint8_t> out) {
  const std::optional<size_t> size = filter.id == Filter::kDeflate ? gzip(in, out)
                                     : filter.id == Filter::kZstd  ? zstd(in, out)
                                     : filter.id == Filter::kLz4   ? lz4(in, out)
                                                                   : blosc(filter, in, out);
  if (!size) throw Error(ErrorKind::Format, cat("its ", filter.name, " data is invalid"));
  return *size;
}

}  // namespace safeio::hdf5
