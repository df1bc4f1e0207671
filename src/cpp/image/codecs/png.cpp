#include <png.h>

#include <csetjmp>
#include <cstdio>
#include <new>

#include "image/codecs/png_rows.h"

#include "io/deflate.h"

namespace safeio {
namespace {

/// Owns libpng's state. libpng reports failure by longjmp, which lands in `start` or
/// `decode`: nothing with a destructor may live in those.
class PngReader {
 public:
  PngReader(Bytes file, bool fill)
      : file_(file),
        rest_(file),
        fill_(fill),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, warn)),
        info_(png_ != nullptr ? png_create_info_struct(png_) : nullptr) {
    if (info_ != nullptr) return;
    png_destroy_read_struct(&png_, nullptr, nullptr);
    throw std::bad_alloc();
  }
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  /// Reads all that comes before the pixels.
  bool start(Size size) {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    png_set_read_fn(png_, this, read);
    png_set_user_limits(png_, size.width, size.height);
    // Text and colour profiles can be compressed bombs, and change no pixel.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png_, info_);
    return true;
  }

  /// The rows, if they are of a kind that we can turn into that many channels ourselves.
  [[nodiscard]] std::optional<PngRows> plain_rows(int channels) const {
    const int depth = png_get_bit_depth(png_, info_);
    if (depth < 8 || png_get_interlace_type(png_, info_) != PNG_INTERLACE_NONE) return {};
    // libpng has read the length and the name of the first chunk of pixels.
    PngRows rows{file_.last(rest_.size() + 8), png_get_channels(png_, info_), depth / 8, {}};
    png_colorp colours = nullptr;
    png_bytep alphas = nullptr;
    int colour_count = 0, alpha_count = 0;
    if (png_get_color_type(png_, info_) != PNG_COLOR_TYPE_PALETTE) {
      if (channels == 4 && png_get_valid(png_, info_, PNG_INFO_tRNS) != 0) return {};
      return rows;
    }
    png_get_PLTE(png_, info_, &colours, &colour_count);
    png_get_tRNS(png_, info_, &alphas, &alpha_count, nullptr);
    for (int i = 0; i < 256; ++i) {
      if (i < colour_count) rows.palette[i] = {colours[i].red, colours[i].green, colours[i].blue};
      rows.palette[i][3] = i < alpha_count ? alphas[i] : 255;
    }
    return rows;
  }

  bool decode(const View& out, Want want) {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    if (want == Want::Picture) {
      ask_for_colours(out.channels);
    } else {
      png_set_packing(png_);
      png_set_swap(png_);
      if (out.channels == 4) png_set_expand(png_);
    }
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    if (png_get_rowbytes(png_, info_) != out.row_bytes()) png_error(png_, "conflicting headers");
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < out.height; ++y) {
        // In the second place, an early pass of an interlaced image also covers the later ones.
        png_read_row(png_, fill_ ? nullptr : out.row(y), fill_ ? out.row(y) : nullptr);
        has_rows_ = true;
      }
    }
    return true;  // libpng checked the pixel data's last checksum along with the last row.
  }

  [[nodiscard]] std::string_view message() const { return message_.data(); }
  [[nodiscard]] bool ended_among_rows() const { return ended_ && has_rows_; }

 private:
  void ask_for_colours(int channels) {
    const bool colour = (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) != 0;
    png_set_strip_16(png_);
    png_set_expand(png_);
    if (channels == 4) {
      png_set_add_alpha(png_, 0xFF, PNG_FILLER_AFTER);
    } else {
      png_set_strip_alpha(png_);
    }
    if (channels == 1 && colour) png_set_rgb_to_gray(png_, 1, 0.299, 0.587);
    if (channels > 1 && !colour) png_set_gray_to_rgb(png_);
  }

  static void fail(png_structp png, png_const_charp message) {
    auto& text = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::snprintf(text.data(), text.size(), "%s", message);
    png_longjmp(png, 1);
  }

  /// A failed zlib checksum is only a warning to libpng, but means wrong pixels.
  static void warn(png_structp png, png_const_charp message) {
    if (std::string_view(message).ends_with("incorrect data check")) fail(png, message);
  }

  static void read(png_structp png, png_bytep into, size_t count) {
    PngReader& self = *static_cast<PngReader*>(png_get_io_ptr(png));
    self.ended_ = count > self.rest_.size();
    if (self.ended_) png_error(png, "it ends before its last row");
    std::memcpy(into, self.rest_.data(), count);
    self.rest_ = self.rest_.subspan(count);
    // libpng reads ahead, and would drop the rows in a last piece that is not whole.
    if (self.fill_ && self.rest_.size() < PNG_IDAT_READ_SIZE)
      png_set_compression_buffer_size(png, 1);
  }

  Bytes file_, rest_;
  bool fill_, ended_ = false, has_rows_ = false;
  std::array<char, 200> message_{};
  png_structp png_;
  png_infop info_;
};

bool is_png(std::string_view file) { return file.starts_with("\x89PNG"); }

ImageHeader png_header(Bytes file, const Limits& limits) {
  if (file.size() < 33) throw decode_error("the PNG ends inside its header");
  if (as_text(file.subspan(4, 4)) != "\r\n\x1A\n" || as_text(file.subspan(12, 4)) != "IHDR") {
    throw decode_error("the PNG's header is damaged (was it copied as text?)");
  }
  const int type = file[25];
  const bool colour = (type & PNG_COLOR_MASK_COLOR) != 0;
  ImageHeader header{
      .format = "PNG",
      .size = claimed_size("PNG", load_be32(&file[16]), load_be32(&file[20]), limits),
      .channels = (type & PNG_COLOR_MASK_ALPHA) != 0 ? 4 : (colour ? 3 : 1),
      .indexed = type == PNG_COLOR_TYPE_PALETTE};
  const int samples = type == PNG_COLOR_TYPE_PALETTE ? 1 : (colour ? 3 : 1) + (type >> 2 & 1);
  require_room("PNG", header.size, file.size(),
               header.size.area() * samples * file[24] / 8 / kBestDeflateRatio);
  for (size_t at = 8; at + 12 <= file.size();) {
    const size_t length = load_be32(&file[at]);
    if (length > file.size() - at - 12) break;
    const std::string_view name = as_text(file.subspan(at + 4, 4));
    if (name == "eXIf") header.orientation = exif_orientation(file.subspan(at + 8, length));
    if (name == "tRNS" && colour) header.channels = 4;
    at += length + 12;
  }
  header.bands = type == PNG_COLOR_TYPE_GRAY_ALPHA ? 2 : header.channels;
  return header.with_bits(file[24]);
}

View decode_png(const Decoding& job) {
  PngReader reader(job.file, job.fill);
  const auto failure = [&] {
    if (reader.message().ends_with("of memory")) throw std::bad_alloc();
    return decode_error(cat("the PNG is damaged: ", reader.message()));
  };
  if (!reader.start(job.header.size)) throw failure();
  const bool picture = job.want == Want::Picture;
  const int channels = picture ? job.channels : (job.want == Want::Labels ? 1 : job.header.bands);
  const DType dtype = picture ? kUInt8 : job.header.dtype;
  if (const std::optional<PngRows> rows = reader.plain_rows(channels)) {
    if (const std::optional<View> fast = decode_png_rows(*rows, job, channels, dtype)) return *fast;
  }
  const View out = make_image(job.pixels, job.header.size, channels, dtype);
  if (job.fill) std::memset(out.data, 0, out.row_bytes() * out.height);
  if (reader.decode(out, job.want)) return out;
  if (!job.fill || !reader.ended_among_rows()) throw failure();
  job.note_filled();
  return out;
}

}  // namespace

const Codec kPng{is_png, png_header, decode_png};

}  // namespace safeio
