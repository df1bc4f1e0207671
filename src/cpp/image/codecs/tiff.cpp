// What a TIFF's samples mean. libtiff's RGBA interface gets tiles, planes and extra bands wrong in
// many ways, so it serves only the colour spaces that need its arithmetic.

#include "image/codecs/samples.h"
#include "image/codecs/tiff_file.h"

namespace safeio {
namespace {

using namespace std::string_view_literals;

enum class Model {
  Bands,  ///< Grey, RGB, or values with no colour at all, which come as they are.
  WhiteIsZero,
  Palette,
  Cmyk,
  Converted
};

struct Meaning {
  explicit Meaning(const TiffFile& tiff)
      : samples(tiff.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)),
        bits(tiff.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)),
        photometric(tiff.tag<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)),
        dtype(sample_type(tiff.tag<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT))),
        picture(dtype == kUInt8 || dtype == kUInt16) {
    const std::span<const uint16_t> extra = tiff.extra_samples();
    const bool alpha = !extra.empty() && extra.back() != EXTRASAMPLE_UNSPECIFIED;
    // Three bands that are not marked as colours are taken for RGB, as GDAL's are meant to be.
    const bool grey_or_rgb = samples - (alpha ? 1 : 0) == 1 || samples - (alpha ? 1 : 0) == 3;
    switch (photometric) {
      case PHOTOMETRIC_MINISWHITE:
        model = Model::WhiteIsZero;
        [[fallthrough]];
      case PHOTOMETRIC_MINISBLACK:
      case PHOTOMETRIC_MASK:
        picture = picture && grey_or_rgb;
        break;
      case PHOTOMETRIC_RGB:
        picture = picture && (samples >= 3 || grey_or_rgb);
        break;
      case PHOTOMETRIC_PALETTE:
        picture = picture && samples == (alpha ? 2 : 1);
        if (picture) model = Model::Palette;
        break;
      case PHOTOMETRIC_SEPARATED:
        picture = picture && samples >= 4 && samples - extra.size() <= 4 &&
                  tiff.tag<uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK;
        if (picture) model = Model::Cmyk;
        break;
      case PHOTOMETRIC_YCBCR:
        // libjpeg converts, and one sample is just the brightness.
        if (samples == 1 ||
            (samples == 3 && tiff.compression() == COMPRESSION_JPEG && !tiff.planar()))
          break;
        [[fallthrough]];
      case PHOTOMETRIC_CIELAB:
        if (!picture)
          throw decode_error("the TIFF holds YCbCr or Lab colours that are not unsigned");
        model = Model::Converted;
        break;
      case PHOTOMETRIC_LOGL:
      case PHOTOMETRIC_LOGLUV:
        throw Error(ErrorKind::Decode, "the TIFF holds LogLuv colours, which are not supported",
                    "save it with float samples");
      default:  // A camera's mosaic, say.
        picture = false;
    }
  }

  [[nodiscard]] DType sample_type(int format) const {
    const bool whole = bits == 8 || bits == 16 || bits == 32;
    const size_t size = bits / 8;
    if (format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID) {
      if (bits >= 1 && bits <= 16) return bits <= 8 ? kUInt8 : kUInt16;
      if (whole) return {'u', size};
    }
    if (format == SAMPLEFORMAT_INT && whole) return {'i', size};
    if (format == SAMPLEFORMAT_IEEEFP && (bits == 16 || bits == 32 || bits == 64))
      return {'f', size};
    const char* kind = format == SAMPLEFORMAT_IEEEFP ? "floating-point"
                       : format > SAMPLEFORMAT_VOID  ? "complex"
                                                     : "integer";
    throw Error(
        ErrorKind::Decode,
        cat("the TIFF holds ", kind, " samples of ", bits, " bits, which are not supported"),
        "save it with integers of up to 32 bits, or floats of 16, 32 or 64");
  }

  [[nodiscard]] uint32_t white() const { return (1U << bits) - 1; }

  int samples, bits, photometric;
  DType dtype;
  bool picture;
  Model model = Model::Bands;
};

bool is_tiff(std::string_view file) {
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](std::string_view start) { return file.starts_with(start); });
}

ImageHeader tiff_header(Bytes file, const Limits& limits) {
  const TiffFile tiff(file, limits);
  const Meaning meaning(tiff);
  const int orientation = tiff.tag<uint16_t>(TIFFTAG_ORIENTATION, 1);
  ImageHeader header{.format = "TIFF",
                     .size = claimed_size("TIFF", tiff.tag<uint32_t>(TIFFTAG_IMAGEWIDTH, 0),
                                          tiff.tag<uint32_t>(TIFFTAG_IMAGELENGTH, 0), limits),
                     .orientation = orientation >= 1 && orientation <= 8 ? orientation : 1,
                     .indexed = meaning.model == Model::Palette && meaning.samples == 1,
                     .bands = meaning.samples,
                     .picture = meaning.picture};
  header.with_bits(meaning.bits).dtype = meaning.dtype;
  limit_samples(header, limits);
  // libtiff takes the indexes for greys when it cannot read their palette.
  if (meaning.photometric != PHOTOMETRIC_PALETTE && first_page_tag(file, TIFFTAG_COLORMAP) &&
      first_page_tag(file, TIFFTAG_PHOTOMETRIC) == uint32_t{PHOTOMETRIC_PALETTE}) {
    throw decode_error("the TIFF is cut short or damaged: its palette cannot be read");
  }
  tiff.check_strips(header.size, limits);
  if (tiff.tag(TIFFTAG_IMAGEDEPTH, 1U) > 1 && tiff.planar() && meaning.samples > 1) {
    throw decode_error("the TIFF holds a volume in several planes, which is not supported");
  }
  if (meaning.model == Model::Palette) header.with_bits(8).bands = 2 + meaning.samples;
  if (meaning.model == Model::Cmyk) header.bands = 3;
  if (meaning.model == Model::Converted) header.with_bits(8).bands = 3;
  header.channels = picture_channels(header.bands);
  return header;
}

template <class T>
View look_up(const TiffFile& tiff, const Meaning& meaning, const View& in, const View& out) {
  const auto palette = tiff.palette(meaning.bits);
  // Against the standard, some palettes have values of 8 bits.
  const auto deep = [](auto values) { return std::ranges::max(values) > 255; };
  const int shift = std::ranges::any_of(palette, deep) ? 8 : 0;
  const T* from = reinterpret_cast<const T*>(in.data);
  uint8_t* to = out.data;
  for (size_t i = 0; i < in.size().area(); ++i, from += in.channels) {
    for (const auto& values : palette) *to++ = static_cast<uint8_t>(values[from[0]] >> shift);
    if (in.channels == 2) *to++ = static_cast<uint8_t>(from[1] * 255 / meaning.white());
  }
  return out;
}

/// Turns stored numbers into brightnesses, in place.
template <class T>
View brighten(const Meaning& meaning, const View& image, Want want) {
  T* values = reinterpret_cast<T*>(image.data);
  const size_t area = image.size().area(), bands = image.channels;
  uint32_t white = meaning.white();
  if (white < 255) {
    for (size_t i = 0; i < area * bands; ++i) values[i] = values[i] * 255 / white;
    white = 255;
  }
  if (meaning.model == Model::WhiteIsZero && want == Want::Picture) {
    for (size_t i = 0; i < area; ++i) {
      for (size_t c = 0; c < (bands < 3 ? 1 : 3); ++c) values[i * bands + c] ^= white;
    }
  }
  if (meaning.model != Model::Cmyk) return image;
  for (size_t i = 0; i < area; ++i) {
    const uint32_t light = white - values[i * bands + 3];
    for (size_t c = 0; c < 3; ++c)
      values[3 * i + c] = light * (white - values[i * bands + c]) / white;
  }
  return dense_view(image.data, image.size(), 3, image.dtype);
}

View decode_page(TiffFile& tiff, const Decoding& job) {
  const Meaning meaning(tiff);
  const Size size = job.header.size;
  if (meaning.model == Model::Converted) {
    const View rgba = make_image(job.pixels, size, 4);
    tiff.read_rgba(rgba, job.spare);
    return rgba;
  }
  const bool looks_up = meaning.model == Model::Palette && job.want != Want::Labels;
  const View stored =
      make_image(looks_up ? job.spare : job.pixels, size, meaning.samples, meaning.dtype);
  tiff.read_samples(stored, looks_up ? job.pixels : job.spare);
  if (meaning.model == Model::WhiteIsZero && job.want == Want::Samples) {
    job.notices.push_back(
        {"inverted", "a TIFF shows 0 as white, and its values come as they are stored"});
  }
  if (job.want == Want::Labels || !meaning.picture) return stored;
  const bool narrow = meaning.dtype == kUInt8;
  if (looks_up)
    return (narrow ? look_up<uint8_t> : look_up<uint16_t>)(tiff, meaning, stored, job.samples());
  const View bright = (narrow ? brighten<uint8_t> : brighten<uint16_t>)(meaning, stored, job.want);
  // As libtiff does, and so OpenCV: it rounds these, and cuts the others.
  const bool rounds =
      meaning.photometric == PHOTOMETRIC_RGB || (tiff.planar() && meaning.samples > 1);
  return job.want == Want::Picture && meaning.bits == 16 && rounds ? round_to_8_bits(bright, 65535)
                                                                   : bright;
}

/// libtiff drops the predictor of a compression that has none in the standard. tifffile uses it.
void check_predictor(uint16_t compression, const Decoding& job) {
  if (first_page_tag(job.file, TIFFTAG_PREDICTOR).value_or(PREDICTOR_NONE) == PREDICTOR_NONE)
    return;
  if (compression == COMPRESSION_PACKBITS || compression == COMPRESSION_LERC) {
    throw Error(ErrorKind::Decode,
                "the TIFF has a predictor with PackBits or LERC, which readers take differently",
                "save it without the predictor, or with deflate");
  }
  if (compression == COMPRESSION_NONE) {
    job.notices.push_back(
        {"predictor", "an uncompressed TIFF names a predictor, which is ignored"});
  }
}

View decode_tiff(const Decoding& job) {
  TiffFile tiff(job.file, job.limits);
  check_predictor(tiff.compression(), job);
  const View image = decode_page(tiff, job);
  if (tiff.has_more_pages()) {
    job.notices.push_back({"pages", "a TIFF has several pages, and only the first is decoded"});
  }
  return image;
}

}  // namespace

const Codec kTiff{is_tiff, tiff_header, decode_tiff};

}  // namespace safeio
