#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <memory>

#include "image/codecs/codec.h"

namespace safeio {

/// The first page of a TIFF in memory. libtiff's complaints are kept, and not printed.
class TiffFile {
 public:
  TiffFile(Bytes file, const Limits& limits);

  template <class T>
  [[nodiscard]] T tag(uint32_t name, T absent) const {
    TIFFGetField(tiff_.get(), name, &absent);
    return absent;
  }
  [[nodiscard]] uint16_t compression() const {
    return tag<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  }
  [[nodiscard]] bool planar() const {
    return tag<uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
  }
  /// What the samples after the colours are said to be.
  [[nodiscard]] std::span<const uint16_t> extra_samples() const;
  /// The reds, greens and blues for indexes of that many bits.
  [[nodiscard]] std::array<std::span<const uint16_t>, 3> palette(int bits) const;

  /// Refuses strips past the limit, and strips with too few bytes for `size`.
  void check_strips(Size size, const Limits& limits) const;

  /// The stored numbers, interleaved, whatever their strips, tiles, planes and packing. `out` has a
  /// channel for each sample, and the narrowest type that holds them.
  void read_samples(const View& out, Scratch& scratch);

  /// libtiff's own conversion, for colour spaces that need one.
  void read_rgba(const View& out, Scratch& scratch);

  /// Whether a full image follows this one. It leaves the first page, so it comes last.
  bool has_more_pages();

 private:
  // Tiles count as strips.
  [[nodiscard]] bool tiled() const { return TIFFIsTiled(tiff_.get()) != 0; }
  [[nodiscard]] uint32_t strip_count() const;
  [[nodiscard]] uint64_t strip_bytes() const;
  /// The file from the start of a strip on.
  [[nodiscard]] Bytes from(uint32_t strip) const;

  void verify_checksums(Scratch& scratch) const;
  [[nodiscard]] Error failure() const;

  static int on_error(TIFF* tiff, void* self, const char* module, const char* format,
                      va_list arguments);
  static int on_warning(TIFF* tiff, void* self, const char* module, const char* format,
                        va_list arguments);
  static tmsize_t read(thandle_t handle, void* into, tmsize_t count);
  static toff_t seek(thandle_t handle, toff_t offset, int whence);
  static int map(thandle_t handle, void** start, toff_t* size);

  Bytes file_;
  uint64_t at_ = 0;
  bool decoding_ = false;
  std::array<char, 200> complaint_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace safeio
