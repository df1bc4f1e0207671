#include "image/decoder.h"

#include "image/codecs/low_memory.h"
#include "image/codecs/samples.h"
#include "image/jpeg/cached_decoder.h"
#include "image/jpeg/leftover.h"
#include "image/jpeg/library_decoder.h"
#include "image/jpeg/seeking_decoder.h"
#include "io/sniff.h"

namespace safeio {
namespace {

const Codec& codec_for(Bytes file) {
  for (const Codec* codec : {&kPng, &kTiff, &kBmp, &kWebp, &kPnm, &kGif, &kJpeg2000, &kAvif}) {
    if (codec->recognises(as_text(file))) return *codec;
  }
  throw decode_error(
      cat("expected a JPEG, PNG, TIFF, BMP, WebP, PNM, GIF, AVIF or JPEG 2000 image, but found ",
          describe(file)));
}

Error no_picture(const ImageHeader& header) {
  return {ErrorKind::Schema,
          cat("the ", header.format, " has ", header.bands, header.bands == 1 ? " band" : " bands",
              " of ", name_of(header.dtype), ", and is no picture in grey or RGB of 8 bits"),
          "Loader(keep_depth=True, channels=None) gives its values as they are stored"};
}

}  // namespace

struct Decoder::State {
  Limits limits;
  bool fill = false;

  Bytes file;
  const Codec* codec = nullptr;  ///< None for JPEG.
  jpeg::Frame frame;             ///< For other formats, only its header is set.
  Orientation orientation;
  bool kept_depth = false;
  std::vector<Notice> notices;

  jpeg::SeekingDecoder seeking;
  jpeg::CachedDecoder cached;
  Scratch pixels, spare, turned;

  /// The pixels of a rectangle of the stored image.
  View decode(Want want, Rect rect, int channels, int reduction = 1,
              const JpegMemory& memory = {}) {
    const ImageHeader& header = frame.header;
    kept_depth = want != Want::Picture;
    notices.clear();
    const Decoding job{file, header, limits, want, channels, fill, pixels, spare, notices};
    const auto run_codec = [&] { return codec->decode(job).part(rect); };
    const View image = codec != nullptr
                           ? blaming_low_memory(header.size.area() * header.bands, run_codec)
                           : decode_jpeg(job, rect, reduction, memory);
    if (want == Want::Samples) return image;
    if (want == Want::Labels) return to_labels(image, spare);
    return to_picture(image, header.white, channels, spare);
  }

  View decode_jpeg(const Decoding& job, Rect rect, int reduction, const JpegMemory& memory) {
    const auto with_library = [&](bool cut_off) {
      return frame.header.bits == 8
                 ? jpeg::decode_with_library(job, frame, rect, reduction, cut_off)
                 : jpeg::decode_12_bits(job, frame, cut_off).part(rect);
    };
    try {
      jpeg::Fingerprint fingerprint(file);
      // A reduction's pixels depend on how the coefficients were coded, which an entry doesn't say.
      DiskCache* cache = memory.shared != nullptr ? memory.shared->coefficients.get() : nullptr;
      if (cache != nullptr && reduction == 1) {
        const auto image = cached.decode(job, frame, rect, fingerprint, *cache, seeking);
        if (image) return *image;
      }
      const std::optional<View> fast =
          seeking.decode(file, frame, rect, job.channels, reduction, memory, fingerprint, pixels);
      if (!fast) return with_library(false);
      if (seeking.unexplained_bytes() != 0)
        notices.push_back(jpeg::leftover_notice(seeking.unexplained_bytes()));
      return *fast;
    } catch (const Error& error) {
      if (!fill || error.fault != Fault::CutShort) throw;
    }
    const View filled = with_library(true);
    job.note_filled();
    return filled;
  }
};

Decoder::Decoder(const Limits& limits) : state_(std::make_unique<State>()) {
  state_->limits = limits;
}

Decoder::~Decoder() = default;

void Decoder::fill_truncated(bool fill) { state_->fill = fill; }

const ImageHeader& Decoder::open(Bytes file, bool exif) {
  State& state = *state_;
  state.file = file;
  state.kept_depth = false;
  state.notices.clear();
  state.codec = as_text(file).starts_with("\xFF\xD8\xFF") ? nullptr : &codec_for(file);
  if (state.codec == nullptr) {
    state.frame = jpeg::read_frame(file, state.limits);
    state.file = jpeg::without_zero_tail(file, state.frame);
  } else {
    state.frame.header =
        blaming_low_memory(0, [&] { return state.codec->read_header(file, state.limits); });
  }
  state.orientation = Orientation(exif ? state.frame.header.orientation : 1);
  return state.frame.header;
}

Size Decoder::size() const { return state_->orientation.upright_size(state_->frame.header.size); }

Orientation Decoder::orientation() const { return state_->orientation; }

bool Decoder::can_reduce() const {
  return state_->codec == nullptr && state_->frame.header.bits == 8;
}

View Decoder::decode(Rect rect, int channels, int reduction, const JpegMemory& memory) {
  State& state = *state_;
  if (!state.frame.header.picture) throw no_picture(state.frame.header);
  const Size full = state.frame.header.size;
  const Size stored{(full.width + reduction - 1) / reduction,
                    (full.height + reduction - 1) / reduction};
  const Rect wanted = state.orientation.stored_rect(rect, stored);
  return state.orientation.apply(state.decode(Want::Picture, wanted, channels, reduction, memory),
                                 state.turned);
}

View Decoder::decode_deep(Rect rect) {
  State& state = *state_;
  const ImageHeader& header = state.frame.header;
  if (header.picture && header.dtype == kUInt8 && header.bands == header.channels) {
    return decode(rect, header.bands);
  }
  const Rect wanted = state.orientation.stored_rect(rect, header.size);
  return turn_upright(state.decode(Want::Samples, wanted, header.channels), state.orientation,
                      state.turned);
}

View Decoder::decode_labels() {
  State& state = *state_;
  const ImageHeader& header = state.frame.header;
  if (header.bands != 1 && !header.indexed) {
    throw Error(
        ErrorKind::Schema,
        cat("a mask holds one label a pixel, but this is a ", header.format, " with colours"),
        "save it as a PNG of greys, or with a palette whose indexes are the labels");
  }
  return state.orientation.apply(state.decode(Want::Labels, Rect::whole(header.size), 1),
                                 state.turned);
}

void Decoder::add_notices(std::vector<Notice>& notices) const {
  const ImageHeader& header = state_->frame.header;
  notices.insert(notices.end(), state_->notices.begin(), state_->notices.end());
  if (header.bits <= 8 || !header.picture || state_->kept_depth) return;
  notices.push_back({"depth", cat("a ", header.format, " with ", header.bits,
                                  " bits a channel is decoded to 8 bits, which loses depth; ",
                                  "Loader(keep_depth=True) keeps it")});
}

}  // namespace safeio
