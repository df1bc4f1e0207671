#pragma once

#include <memory>
#include <optional>

#include "sources/hdf5/format/messages.h"

struct libdeflate_decompressor;
struct ZSTD_DCtx_s;

namespace safeio::hdf5 {

/// The compressors that come from libraries, as HDF5's filters frame them. One for each thread.
class Codecs {
 public:
  static bool has(int filter_id);

  /// Returns how many bytes of `out` it filled, or throws a Format error.
  size_t inflate(const Filter& filter, Bytes in, std::span<uint8_t> out);

 private:
  struct Free {
    void operator()(libdeflate_decompressor* state) const;
    void operator()(ZSTD_DCtx_s* state) const;
  };

  std::optional<size_t> gzip(Bytes in, std::span<uint8_t> out);
  std::optional<size_t> zstd(Bytes in, std::span<uint8_t> out);

  std::unique_ptr<libdeflate_decompressor, Free> gzip_;
  std::unique_ptr<ZSTD_DCtx_s, Free> zstd_;
};

}  // namespace safeio::hdf5
