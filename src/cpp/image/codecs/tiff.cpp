#include <libdeflate.h>
#include <tiffio.h>

#include <cstdarg>
#include <cstdio>
#include <memory>
#include <new>

#include "image/codecs/codec.h"

namespace safeio {
namespace {

/// How many bytes a stored one can stand for, or 0 if a blank image takes next to nothing.
uint64_t best_ratio(uint16_t compression) {
  switch (compression) {
    case COMPRESSION_NONE:
      return 1;
    case COMPRESSION_PACKBITS:
      return 64;
    case COMPRESSION_LZW:
      return 4096;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
      return kBestDeflateRatio;
    default:
      return 0;
  }
}

/// A TIFF in memory, whose complaints are kept and not printed.
class Tiff {
 public:
  Tiff(Bytes file, const Limits& limits) : file_(file) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(limits.chunk_bytes));
    tiff_.reset(TIFFClientOpenExt(
        "image", "rm", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t self) -> toff_t { return static_cast<Tiff*>(self)->file_.size(); }, nullptr,
        nullptr, options.get()));
    if (!tiff_) throw failure();
    complaint_[0] = '\0';  // Bad tags that libtiff got past change no pixel.
  }

  template <class T>
  [[nodiscard]] T tag(uint32_t name, T absent) const {
    TIFFGetField(tiff_.get(), name, &absent);
    return absent;
  }

  void decode(const View& rgba) {
    // Otherwise libtiff would multiply the colours by alpha.
    uint16_t extra_count = 0;
    const uint16_t* extra = nullptr;
    const uint16_t associated = EXTRASAMPLE_ASSOCALPHA;
    if (TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &extra_count, &extra) != 0 &&
        extra_count == 1 && extra[0] == EXTRASAMPLE_UNASSALPHA) {
      TIFFSetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, 1, &associated);
    }
    decoding_ = true;
    // Asking for the stored orientation keeps the rows as stored.
    const int done = TIFFReadRGBAImageOriented(
        tiff_.get(), rgba.width, rgba.height, reinterpret_cast<uint32_t*>(rgba.data),
        tag<uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT), 1);
    if (done == 0 || complaint_[0] != '\0') throw failure();
  }

  /// Refuses strips past the limit, and strips with too few bytes for `size`.
  void check_strips(Size size, const Limits& limits) const {
    if (strip_bytes() > limits.chunk_bytes) {
      throw_past_limit(cat("a TIFF strip has ", with_commas(strip_bytes()), " bytes"),
                       "chunk_bytes", limits.chunk_bytes);
    }
    const uint64_t ratio = best_ratio(compression());
    if (ratio == 0) return;
    uint64_t stored = 0;
    for (uint32_t strip = 0; strip < strip_count(); ++strip) {
      stored += std::min<uint64_t>(TIFFGetStrileByteCount(tiff_.get(), strip), from(strip).size());
    }
    const auto at_least = [&](int side, uint32_t name) {
      return std::max(side, static_cast<int>(std::min<uint32_t>(tag(name, 0U), INT32_MAX)));
    };
    size = {at_least(size.width, TIFFTAG_TILEWIDTH), at_least(size.height, TIFFTAG_TILELENGTH)};
    // The last strip may be short, but not by more than half of all.
    require_room("TIFF", size, stored, strip_bytes() * strip_count() / 2 / ratio);
  }

  /// libtiff stops inflating when a strip is full, and so never sees that its checksum is wrong.
  void verify_checksums(Scratch& scratch) const {
    if (compression() != COMPRESSION_ADOBE_DEFLATE && compression() != COMPRESSION_DEFLATE) return;
    const uint64_t room = strip_bytes();
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
        inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) throw std::bad_alloc();
    if (tag<uint16_t>(TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB) return;
    for (uint32_t strip = 0; strip < strip_count(); ++strip) {
      const Bytes rest = from(strip);
      size_t size = 0;
      if (libdeflate_zlib_decompress(inflater.get(), rest.data(), rest.size(),
                                     scratch.reserve(room), room, &size) != LIBDEFLATE_SUCCESS) {
        throw decode_error(cat("the TIFF is damaged: strip ", strip, " fails its checksum"));
      }
    }
  }

 private:
  [[nodiscard]] uint16_t compression() const {
    return tag<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  }

  // Tiles count as strips.
  [[nodiscard]] bool tiled() const { return TIFFIsTiled(tiff_.get()) != 0; }
  [[nodiscard]] uint32_t strip_count() const {
    return tiled() ? TIFFNumberOfTiles(tiff_.get()) : TIFFNumberOfStrips(tiff_.get());
  }
  [[nodiscard]] uint64_t strip_bytes() const {
    return tiled() ? TIFFTileSize64(tiff_.get()) : TIFFStripSize64(tiff_.get());
  }

  /// The file from the start of a strip on.
  [[nodiscard]] Bytes from(uint32_t strip) const {
    return file_.subspan(std::min<uint64_t>(TIFFGetStrileOffset(tiff_.get(), strip), file_.size()));
  }

  [[nodiscard]] Error failure() const {
    return decode_error(cat("the TIFF is damaged or unsupported: ", complaint_.data()));
  }

  static int on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                      va_list arguments) {
    auto& text = static_cast<Tiff*>(self)->complaint_;
    if (text[0] == '\0') std::vsnprintf(text.data(), text.size(), format, arguments);
    return 1;
  }

  /// The JPEG, PackBits and fax decoders only warn of data that is missing or left over.
  static int on_warning(TIFF* tiff, void* self, const char* module, const char* format,
                        va_list arguments) {
    const std::string_view codec = module != nullptr ? module : "";
    const bool damage = codec == "JPEGLib" || codec == "PackBitsDecode" || codec.starts_with("Fax");
    if (damage && static_cast<Tiff*>(self)->decoding_)
      on_error(tiff, self, module, format, arguments);
    return 1;
  }

  static tmsize_t read(thandle_t handle, void* into, tmsize_t count) {
    Tiff& self = *static_cast<Tiff*>(handle);
    const Bytes rest = self.file_.subspan(std::min<uint64_t>(self.at_, self.file_.size()));
    const size_t given = std::min(rest.size(), static_cast<size_t>(count));
    std::copy_n(rest.data(), given, static_cast<uint8_t*>(into));
    self.at_ += given;
    return static_cast<tmsize_t>(given);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    Tiff& self = *static_cast<Tiff*>(handle);
    if (whence == SEEK_CUR) offset += self.at_;
    if (whence == SEEK_END) offset += self.file_.size();
    return self.at_ = offset;
  }

  Bytes file_;
  uint64_t at_ = 0;
  bool decoding_ = false;
  std::array<char, 200> complaint_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace

ImageHeader read_tiff_header(Bytes file, const Limits& limits) {
  const Tiff tiff(file, limits);
  const int samples = tiff.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  const int photometric = tiff.tag<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const int orientation = tiff.tag<uint16_t>(TIFFTAG_ORIENTATION, 1);
  const int bits = tiff.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const int sample_format = tiff.tag<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if (sample_format != SAMPLEFORMAT_UINT && sample_format != SAMPLEFORMAT_VOID) {
    throw Error(ErrorKind::Decode,
                cat("the TIFF holds signed or floating-point samples of ", bits, " bits"),
                "convert it to 8 bits, or store such data in HDF5");
  }
  const bool grey = photometric <= PHOTOMETRIC_MINISBLACK;
  const bool alpha = samples > (grey ? 1 : 3) && photometric != PHOTOMETRIC_SEPARATED;
  const Size size = claimed_size("TIFF", tiff.tag<uint32_t>(TIFFTAG_IMAGEWIDTH, 0),
                                 tiff.tag<uint32_t>(TIFFTAG_IMAGELENGTH, 0), limits);
  tiff.check_strips(size, limits);
  return {.format = "TIFF",
          .size = size,
          .channels = alpha ? 4 : (grey ? 1 : 3),
          .bits = std::max(bits, 8),
          .orientation = orientation >= 1 && orientation <= 8 ? orientation : 1};
}

void decode_tiff(Bytes file, const Limits& limits, const View& out, Scratch& scratch) {
  Tiff tiff(file, limits);
  tiff.verify_checksums(scratch);
  const View rgba = make_image(scratch, out.size(), 4);
  tiff.decode(rgba);
  convert_channels(rgba, out);
}

}  // namespace safeio
