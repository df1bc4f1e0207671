// An AVIF image, or the first frame of a sequence.

#include <avif/avif.h>

#include <bit>
#include <memory>
#include <new>

#include "image/codecs/av1_size.h"
#include "image/codecs/codec.h"
#include "image/codecs/samples.h"

namespace safeio {
namespace {

constexpr uint64_t kFirstBoxHead = 8;

class Avif {
 public:
  Avif(Bytes file, const Limits& limits) : file_(file), limits_(limits) {
    if (!decoder_) throw std::bad_alloc();
    decoder_->maxThreads = 1;
    decoder_->ignoreExif = decoder_->ignoreXMP = AVIF_TRUE;
    decoder_->strictFlags =
        AVIF_STRICT_DISABLED;  // Older encoders left out boxes that change no pixel.
    decoder_->imageDimensionLimit = 0;
    // Before 1.4, libavif lets dav1d print its complaints.
    if (AVIF_VERSION < 1040000 &&
        avifCodecName(AVIF_CODEC_CHOICE_AOM, AVIF_CODEC_FLAG_CAN_DECODE) != nullptr) {
      decoder_->codecChoice = AVIF_CODEC_CHOICE_AOM;
    }
    io_ = {.read = read, .sizeHint = file.size(), .persistent = AVIF_TRUE, .data = this};
    avifDecoderSetIO(decoder_.get(), &io_);
    check(avifDecoderParse(decoder_.get()));
  }

  [[nodiscard]] ImageHeader header() const {
    const avifImage& image = *decoder_->image;
    if (image.depth != 8 && image.depth != 10 && image.depth != 12) {
      throw decode_error(
          cat("the AVIF has ", image.depth, " bits a channel, which is not supported"));
    }
    const int bands = (image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3) +
                      (decoder_->alphaPresent != 0 ? 1 : 0);
    return ImageHeader{.format = "AVIF",
                       .size = claimed_size("AVIF", image.width, image.height, limits_),
                       .channels = picture_channels(bands),
                       .orientation = orientation(),
                       .bands = bands}
        .with_bits(static_cast<int>(image.depth));
  }

  View decode(const Decoding& job) {
    check(avifDecoderNextImage(decoder_.get()));
    const ImageHeader found = header();
    if (found.size != job.header.size || found.bits != job.header.bits ||
        found.bands != job.header.bands) {
      throw decode_error("the AVIF is damaged: its frame is not what its header says");
    }
    const View out = make_image(job.pixels, found.size, found.bands % 2 == 0 ? 4 : 3, found.dtype);
    avifRGBImage rgb;
    avifRGBImageSetDefaults(&rgb, decoder_->image);
    rgb.format = out.channels == 4 ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.avoidLibYUV = AVIF_TRUE;  // Not every build has it, and it rounds differently.
    rgb.pixels = out.data;
    rgb.rowBytes = static_cast<uint32_t>(out.stride);
    check(avifImageYUVToRGB(decoder_->image, &rgb));
    if (found.bands >= 3) return out;
    // Blue, and the alpha after it, are the grey and the alpha.
    const View grey = dense_view(out.data, found.size, found.bands, found.dtype);
    for (size_t i = 0; i < found.size.area(); ++i) {
      std::memmove(grey.data + i * grey.pixel_bytes(),
                   out.data + i * out.pixel_bytes() + 2 * found.dtype.size, grey.pixel_bytes());
    }
    return grey;
  }

 private:
  /// AVIF has boxes for a turn and then a mirror, which overrule any EXIF.
  [[nodiscard]] int orientation() const {
    const avifImage& image = *decoder_->image;
    constexpr int kByMirrorAndTurn[3][4] = {{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}};
    // The name of this box's one member differs between libavif's versions.
    const int mirror = (image.transformFlags & AVIF_TRANSFORM_IMIR) != 0
                           ? 1 + std::bit_cast<uint8_t>(image.imir) % 2
                           : 0;
    return kByMirrorAndTurn[mirror][(image.transformFlags & AVIF_TRANSFORM_IROT) != 0
                                        ? image.irot.angle % 4
                                        : 0];
  }

  void check(avifResult result) const {
    if (result == AVIF_RESULT_OK) return;
    if (frame_pixels_ > limits_.pixels) {
      throw_past_limit(cat("a frame of the AVIF claims ", with_commas(frame_pixels_), " pixels"),
                       "pixels", limits_.pixels);
    }
    if (result == AVIF_RESULT_OUT_OF_MEMORY) throw std::bad_alloc();
    if (result == AVIF_RESULT_TRUNCATED_DATA) throw decode_error("the AVIF is cut short");
    const std::string_view detail = decoder_->diag.error;
    throw decode_error(cat("the AVIF is damaged or unsupported: ", avifResultToString(result),
                           detail.empty() ? "" : cat(" (", quote(detail), ")")));
  }

  /// libavif asks for each frame by itself, and frames have sizes of their own.
  static avifResult read(avifIO* io, uint32_t /*flags*/, uint64_t offset, size_t size,
                         avifROData* out) {
    Avif& self = *static_cast<Avif*>(io->data);
    if (offset > self.file_.size()) return AVIF_RESULT_TRUNCATED_DATA;
    const Bytes part =
        self.file_.subspan(offset, std::min<uint64_t>(size, self.file_.size() - offset));
    // A box's contents start with zeros, but for those of the first, which lists brands.
    if (offset > kFirstBoxHead) self.frame_pixels_ = largest_av1_frame(part);
    *out = {part.data(), part.size()};
    return self.frame_pixels_ > self.limits_.pixels ? AVIF_RESULT_IO_ERROR : AVIF_RESULT_OK;
  }

  Bytes file_;
  const Limits& limits_;
  uint64_t frame_pixels_ = 0;
  avifIO io_{};
  std::unique_ptr<avifDecoder, decltype(&avifDecoderDestroy)> decoder_{avifDecoderCreate(),
                                                                       avifDecoderDestroy};
};

bool is_avif(std::string_view file) {
  const avifROData data{reinterpret_cast<const uint8_t*>(file.data()), file.size()};
  return avifPeekCompatibleFileType(&data) != 0 ||
         (file.size() >= 12 && file.substr(4).starts_with("ftypavi"));
}

ImageHeader avif_header(Bytes file, const Limits& limits) { return Avif(file, limits).header(); }

View decode_avif(const Decoding& job) { return Avif(job.file, job.limits).decode(job); }

}  // namespace

const Codec kAvif{is_avif, avif_header, decode_avif};

}  // namespace safeio
