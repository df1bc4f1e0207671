#include "image/decoder.h"

#include <cctype>

#include "image/jpeg/library_decoder.h"
#include "image/jpeg/seeking_decoder.h"
#include "io/sniff.h"

namespace safeio {
namespace {

using namespace std::string_view_literals;

ImageHeader read_other_header(Bytes file, const Limits& limits) {
  const std::string_view text = as_text(file);
  if (text.starts_with("\x89PNG")) return read_png_header(file, limits);
  for (const auto signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (text.starts_with(signature)) return read_tiff_header(file, limits);
  }
  if (text.size() >= 18 && text.starts_with("BM") && load<uint32_t>(&file[14]) <= 124) {
    return read_bmp_header(file, limits);
  }
  if (text.size() >= 12 && text.starts_with("RIFF") && text.substr(8, 4) == "WEBP") {
    return read_webp_header(file, limits);
  }
  if (text.size() >= 3 && text[0] == 'P' && text[1] >= '1' && text[1] <= '6' &&
      std::isspace(file[2]) != 0) {
    return read_pnm_header(file, limits);
  }
  throw decode_error(
      cat("expected a JPEG, PNG, TIFF, BMP, WebP or PNM image, but found ", describe(file)));
}

}  // namespace

struct Decoder::State {
  Limits limits;
  Bytes file;
  jpeg::Frame frame;  ///< For other formats, only its header is set.
  Orientation orientation;
  jpeg::SeekingDecoder seeking;
  Scratch pixels, spare;

  [[nodiscard]] bool is_jpeg() const { return frame.header.format == "JPEG"; }

  View decode_stored(Rect rect, int channels, int reduction, SeekSlot seek) {
    const ImageHeader& header = frame.header;
    if (is_jpeg()) {
      const std::optional<View> fast =
          seeking.decode(file, frame, rect, channels, reduction, seek.store, seek.position, pixels);
      if (fast) return *fast;
      return jpeg::decode_with_library(file, frame, rect, channels, reduction, limits, pixels);
    }
    const View whole = make_image(pixels, header.size, channels);
    if (header.format == "PNG") {
      decode_png(file, whole);
    } else if (header.format == "TIFF") {
      decode_tiff(file, limits, whole, spare);
    } else {
      decode_with_opencv(file, header, whole);
    }
    return whole.part(rect);
  }
};

Decoder::Decoder(const Limits& limits) : state_(std::make_unique<State>()) {
  state_->limits = limits;
}

Decoder::~Decoder() = default;

const ImageHeader& Decoder::open(Bytes file, bool exif) {
  State& state = *state_;
  state.file = file;
  if (as_text(file).starts_with("\xFF\xD8\xFF")) {
    state.frame = jpeg::read_frame(file, state.limits);
  } else {
    state.frame.header = read_other_header(file, state.limits);
  }
  state.orientation = Orientation(exif ? state.frame.header.orientation : 1);
  return state.frame.header;
}

Size Decoder::size() const { return state_->orientation.upright_size(state_->frame.header.size); }

Orientation Decoder::orientation() const { return state_->orientation; }

bool Decoder::can_reduce() const { return state_->is_jpeg(); }

View Decoder::decode(Rect rect, int channels, int reduction, SeekSlot seek) {
  State& state = *state_;
  const Size full = state.frame.header.size;
  const Size stored{(full.width + reduction - 1) / reduction,
                    (full.height + reduction - 1) / reduction};
  const Rect wanted = state.orientation.stored_rect(rect, stored);
  return state.orientation.apply(state.decode_stored(wanted, channels, reduction, seek),
                                 state.spare);
}

View Decoder::decode_labels() {
  State& state = *state_;
  const ImageHeader& header = state.frame.header;
  const bool png = header.format == "PNG";
  if ((header.channels != 1 && !header.indexed) || (header.bits > 8 && !png)) {
    throw Error(ErrorKind::Schema,
                cat("a mask holds one label a pixel, but this is a ", header.format, " with ",
                    header.channels == 1 ? cat(header.bits, " bits") : "colours"),
                "save it as a PNG of greys, or with a palette whose indexes are the labels");
  }
  if (!png) return decode(Rect::whole(size()), 1);
  const View labels = make_image(state.pixels, header.size, 1, header.bits > 8 ? kUInt16 : kUInt8);
  decode_png_labels(state.file, labels);
  return state.orientation.apply(labels, state.spare);
}

void Decoder::add_notices(std::vector<Notice>& notices) const {
  const ImageHeader& header = state_->frame.header;
  if (header.bits <= 8) return;
  notices.push_back({"depth", cat("a ", header.format, " with ", header.bits,
                                  " bits a channel is decoded to 8 bits, which loses depth")});
}

}  // namespace safeio
