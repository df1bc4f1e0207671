#include "image/codecs/tiff_file.h"

#include <libdeflate.h>

#include <cstdio>
#include <new>

#include "io/deflate.h"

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

/// Copies a row of `width` pixels with `count` samples each to pixels that lie `step` samples
/// apart.
template <class T>
void unpack_row(const uint8_t* in, int bits, size_t width, size_t count, uint8_t* out,
                size_t step) {
  if (bits == 8 * sizeof(T) && count == step) {
    std::memcpy(out, in, width * count * sizeof(T));
    return;
  }
  for (size_t x = 0, i = 0; x < width; ++x) {
    for (size_t c = 0; c < count; ++c, ++i) {
      const size_t bit = i * bits;
      const T value = bits == 8 * sizeof(T)
                          ? load<T>(in + bit / 8)
                          : static_cast<T>(load_be32(in + bit / 8) << bit % 8 >> (32 - bits));
      std::memcpy(out + (x * step + c) * sizeof(T), &value, sizeof value);
    }
  }
}

}  // namespace

TiffFile::TiffFile(Bytes file, const Limits& limits) : file_(file) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(limits.chunk_bytes));
  tiff_.reset(TIFFClientOpenExt(
      "image", "r", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
      [](thandle_t) { return 0; },
      [](thandle_t self) -> toff_t { return static_cast<TiffFile*>(self)->file_.size(); }, map,
      [](thandle_t, void*, toff_t) {}, options.get()));
  if (!tiff_) throw failure();
  complaint_[0] = '\0';  // Bad tags that libtiff got past change no pixel.
}

std::span<const uint16_t> TiffFile::extra_samples() const {
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  return {kinds, count};
}

std::array<std::span<const uint16_t>, 3> TiffFile::palette(int bits) const {
  const uint16_t *red = nullptr, *green = nullptr, *blue = nullptr;
  if (TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
    throw decode_error("the TIFF is damaged: it lacks its palette");
  }
  const size_t count = size_t{1} << bits;
  return {{{red, count}, {green, count}, {blue, count}}};
}

void TiffFile::check_strips(Size size, const Limits& limits) const {
  if (strip_bytes() > limits.chunk_bytes) {
    throw_past_limit(cat("a TIFF strip has ", with_commas(strip_bytes()), " bytes"), "chunk_bytes",
                     limits.chunk_bytes);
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

void TiffFile::read_samples(const View& out, Scratch& scratch) {
  TIFF* tiff = tiff_.get();
  verify_checksums(scratch);
  if (compression() == COMPRESSION_JPEG)
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  decoding_ = true;
  const int bits = tag<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const int together = planar() ? 1 : out.channels;
  const int64_t across = tiled() ? tag(TIFFTAG_TILEWIDTH, 0U) : out.width;
  const int64_t down =
      tag<uint32_t>(tiled() ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, out.height);
  const int64_t row_bytes = (across * together * bits + 7) / 8;
  const auto room = static_cast<tmsize_t>(strip_bytes());
  if (across == 0 || down == 0 || room / row_bytes < std::min<int64_t>(down, out.height)) {
    throw decode_error("the TIFF is damaged: its strips are not of its size");
  }
  uint8_t* strip = scratch.reserve(room);
  const auto unpack = out.dtype.size == 1   ? unpack_row<uint8_t>
                      : out.dtype.size == 2 ? unpack_row<uint16_t>
                      : out.dtype.size == 4 ? unpack_row<uint32_t>
                                            : unpack_row<uint64_t>;
  for (int plane = 0; plane < out.channels; plane += together) {
    for (int64_t top = 0; top < out.height; top += down) {
      const int64_t rows = std::min(down, out.height - top);
      for (int64_t left = 0; left < out.width; left += across) {
        std::memset(strip, 0, rows * row_bytes);  // A codec that stops early leaves no old pixels.
        const tmsize_t got =
            tiled() ? TIFFReadTile(tiff, strip, left, top, 0, plane)
                    : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), strip, room);
        if (got < rows * row_bytes || complaint_[0] != '\0') throw failure();
        for (int y = 0; y < rows; ++y) {
          unpack(strip + y * row_bytes, bits, std::min(across, out.width - left), together,
                 out.row(static_cast<int>(top) + y) + left * out.pixel_bytes() +
                     plane * out.dtype.size,
                 out.channels);
        }
      }
    }
  }
}

void TiffFile::read_rgba(const View& out, Scratch& scratch) {
  verify_checksums(scratch);
  decoding_ = true;
  // Asking for the stored orientation keeps the rows as stored.
  const int done = TIFFReadRGBAImageOriented(
      tiff_.get(), out.width, out.height, reinterpret_cast<uint32_t*>(out.data),
      tag<uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT), 1);
  if (done == 0 || complaint_[0] != '\0') throw failure();
}

bool TiffFile::has_more_pages() {
  if (tag(TIFFTAG_IMAGEDEPTH, 1U) > 1) return true;
  // Smaller copies and masks belong to the first page, and a pyramid has a few dozen at most.
  for (int page = 1; page < 64 && TIFFLastDirectory(tiff_.get()) == 0; ++page) {
    if (TIFFReadDirectory(tiff_.get()) == 0) break;
    if ((tag(TIFFTAG_SUBFILETYPE, 0U) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) return true;
  }
  return false;
}

/// libtiff stops inflating when a strip is full, and so never sees that its checksum is wrong.
void TiffFile::verify_checksums(Scratch& scratch) const {
  if (compression() != COMPRESSION_ADOBE_DEFLATE && compression() != COMPRESSION_DEFLATE) return;
  const uint64_t room = strip_bytes();
  const DeflateState inflater = new_deflate_state();
  if (tag<uint16_t>(TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB) return;
  for (uint32_t strip = 0; strip < strip_count(); ++strip) {
    const Bytes rest = from(strip);
    size_t size = 0;
    if (libdeflate_zlib_decompress(inflater.get(), rest.data(), rest.size(), scratch.reserve(room),
                                   room, &size) != LIBDEFLATE_SUCCESS) {
      throw decode_error(cat("the TIFF is damaged: strip ", strip, " fails its checksum"));
    }
  }
}

uint32_t TiffFile::strip_count() const {
  return tiled() ? TIFFNumberOfTiles(tiff_.get()) : TIFFNumberOfStrips(tiff_.get());
}

uint64_t TiffFile::strip_bytes() const {
  return tiled() ? TIFFTileSize64(tiff_.get()) : TIFFStripSize64(tiff_.get());
}

Bytes TiffFile::from(uint32_t strip) const {
  return file_.subspan(std::min<uint64_t>(TIFFGetStrileOffset(tiff_.get(), strip), file_.size()));
}

Error TiffFile::failure() const {
  return decode_error(cat("the TIFF is damaged or unsupported: ", complaint_.data()));
}

int TiffFile::on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                       va_list arguments) {
  auto& text = static_cast<TiffFile*>(self)->complaint_;
  if (text[0] == '\0') std::vsnprintf(text.data(), text.size(), format, arguments);
  return 1;
}

/// The JPEG, PackBits and fax decoders only warn of data that is missing or left over.
int TiffFile::on_warning(TIFF* tiff, void* self, const char* module, const char* format,
                         va_list arguments) {
  const std::string_view codec = module != nullptr ? module : "";
  const bool damage = codec == "JPEGLib" || codec == "PackBitsDecode" || codec.starts_with("Fax") ||
                      std::string_view(format).starts_with("Improper JPEG strip");
  if (damage && static_cast<TiffFile*>(self)->decoding_)
    on_error(tiff, self, module, format, arguments);
  return 1;
}

tmsize_t TiffFile::read(thandle_t handle, void* into, tmsize_t count) {
  TiffFile& self = *static_cast<TiffFile*>(handle);
  const Bytes rest = self.file_.subspan(std::min<uint64_t>(self.at_, self.file_.size()));
  const size_t given = std::min(rest.size(), static_cast<size_t>(count));
  std::copy_n(rest.data(), given, static_cast<uint8_t*>(into));
  self.at_ += given;
  return static_cast<tmsize_t>(given);
}

toff_t TiffFile::seek(thandle_t handle, toff_t offset, int whence) {
  TiffFile& self = *static_cast<TiffFile*>(handle);
  if (whence == SEEK_CUR) offset += self.at_;
  if (whence == SEEK_END) offset += self.file_.size();
  return self.at_ = offset;
}

int TiffFile::map(thandle_t handle, void** start, toff_t* size) {
  const Bytes file = static_cast<TiffFile*>(handle)->file_;
  *start = const_cast<uint8_t*>(file.data());  // libtiff takes it for read-only.
  *size = file.size();
  return 1;
}

}  // namespace safeio
