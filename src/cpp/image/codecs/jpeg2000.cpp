#include <openjpeg.h>

#include <cmath>
#include <cstdio>
#include <memory>
#include <new>

#include "image/codecs/jpeg2000_header.h"

namespace safeio {
namespace {

using namespace std::string_view_literals;
using Colours = Jpeg2000Header::Colours;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// One run of OpenJPEG over a file in memory.
class Reading {
 public:
  explicit Reading(Bytes file) : file_(file) {}

  Owned<opj_image_t> decode(bool boxed, bool indexes) {
    constexpr size_t kBufferBytes = 1 << 16;
    const Owned<opj_stream_t> stream(opj_stream_create(kBufferBytes, OPJ_TRUE), opj_stream_destroy);
    const Owned<opj_codec_t> codec(opj_create_decompress(boxed ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K),
                                   opj_destroy_codec);
    if (!stream || !codec) throw std::bad_alloc();
    opj_stream_set_user_data(stream.get(), this, nullptr);
    opj_stream_set_user_data_length(stream.get(), file_.size());
    opj_stream_set_read_function(stream.get(), read);
    opj_stream_set_skip_function(stream.get(), skip);
    opj_stream_set_seek_function(stream.get(), seek);
    opj_set_error_handler(codec.get(), complain, this);
    opj_set_warning_handler(codec.get(), warn, this);
    opj_dparameters_t options;
    opj_set_default_decoder_parameters(&options);
    if (indexes) options.flags |= OPJ_DPARAMETERS_IGNORE_PCLR_CMAP_CDEF_FLAG;
    check(opj_setup_decoder(codec.get(), &options));
    opj_codec_set_threads(codec.get(), 0);  // Whatever OPJ_NUM_THREADS says.
    opj_image_t* made = nullptr;
    const OPJ_BOOL has_header = opj_read_header(stream.get(), codec.get(), &made);
    Owned<opj_image_t> image(made, opj_image_destroy);
    check(has_header);
    check(opj_decode(codec.get(), stream.get(), image.get()));
    return image;
  }

 private:
  void check(OPJ_BOOL result) const {
    if (result != OPJ_FALSE && complaint_[0] == '\0') return;
    const std::string_view words = complaint_.data();
    throw decode_error(cat("the JPEG 2000 is damaged or cut short", words.empty() ? "" : ": ",
                           words.substr(0, words.find('\n'))));
  }

  static void complain(const char* message, void* self) {
    auto& text = static_cast<Reading*>(self)->complaint_;
    if (text[0] == '\0') std::snprintf(text.data(), text.size(), "%s", message);
  }

  /// These leave tiles or blocks blank. Other warnings are of boxes and markers that it passes
  /// over.
  static void warn(const char* message, void* self) {
    for (const std::string_view sign : {"Stream ", "segment too long", "PTERM", "Expected EPH"}) {
      if (std::string_view(message).find(sign) != std::string_view::npos) complain(message, self);
    }
  }

  static OPJ_SIZE_T read(void* into, OPJ_SIZE_T count, void* handle) {
    Reading& self = *static_cast<Reading*>(handle);
    if (self.at_ >= self.file_.size()) return static_cast<OPJ_SIZE_T>(-1);
    count = std::min(count, self.file_.size() - self.at_);
    std::memcpy(into, &self.file_[self.at_], count);
    self.at_ += count;
    return count;
  }

  static OPJ_OFF_T skip(OPJ_OFF_T count, void* self) {
    static_cast<Reading*>(self)->at_ += count;
    return count;
  }

  static OPJ_BOOL seek(OPJ_OFF_T to, void* self) {
    static_cast<Reading*>(self)->at_ = to;
    return OPJ_TRUE;
  }

  Bytes file_;
  size_t at_ = 0;
  std::array<char, 200> complaint_{};
};

/// Writes a component to its band at full size, stretched to `white` unless that is 0.
template <class T>
void interleave(const opj_image_t& image, int band, int64_t white, const View& out) {
  const opj_image_comp_t& part = image.comps[band];
  if (part.data == nullptr || part.w == 0 || part.h == 0 || part.prec == 0 || part.prec > 31) {
    throw decode_error("the JPEG 2000 is damaged: a component has no data");
  }
  const int64_t top = (int64_t{1} << part.prec) - 1;
  const auto place = [](int64_t at, uint32_t step, uint32_t first, uint32_t count) {
    return std::clamp<int64_t>((step == 1 ? at : at / step) - first, 0, count - 1);
  };
  for (int y = 0; y < out.height; ++y) {
    const OPJ_INT32* from =
        part.data + part.w * place(int64_t{image.y0} + y, part.dy, part.y0, part.h);
    T* to = reinterpret_cast<T*>(out.row(y)) + band;
    for (int64_t x = 0; x < out.width; ++x) {
      const int64_t value = from[place(image.x0 + x, part.dx, part.x0, part.w)];
      to[x * out.channels] =
          static_cast<T>(white == 0 || white == top ? value : value * white / top);
    }
  }
}

template <class T>
View assemble(const opj_image_t& image, Colours colours, int64_t white, const View& out) {
  for (int band = 0; band < out.channels; ++band) interleave<T>(image, band, white, out);
  if (colours == Colours::AsStored) return out;
  const auto top = static_cast<double>(white);
  const auto put = [&](double value) {
    return static_cast<T>(std::lround(std::clamp(value, 0.0, top)));
  };
  T* values = reinterpret_cast<T*>(out.data);
  for (size_t i = 0; i < out.size().area(); ++i) {
    T* pixel = values + i * out.channels;
    if (colours == Colours::Cmyk) {
      const double light = 1 - pixel[3] / top;
      for (size_t c = 0; c < 3; ++c) values[3 * i + c] = put((top - pixel[c]) * light);
    } else {
      const double y = pixel[0], blue = pixel[1] - (top + 1) / 2, red = pixel[2] - (top + 1) / 2;
      pixel[0] = put(y + 1.402 * red);
      pixel[1] = put(y - 0.344136 * blue - 0.714136 * red);
      pixel[2] = put(y + 1.772 * blue);
    }
  }
  return colours == Colours::Cmyk ? dense_view(out.data, out.size(), 3, out.dtype) : out;
}

bool is_jpeg2000(std::string_view file) {
  return file.starts_with("\xFF\x4F\xFF\x51") || file.starts_with("\0\0\0\x0CjP  "sv);
}

ImageHeader jpeg2000_header(Bytes file, const Limits& limits) {
  return read_jpeg2000_header(file, limits).image;
}

View decode_jpeg2000(const Decoding& job) {
  const Jpeg2000Header header = read_jpeg2000_header(job.file, job.limits);
  const bool labels = job.want == Want::Labels, indexes = labels && header.image.indexed;
  const Owned<opj_image_t> image = Reading(job.file).decode(header.boxed, indexes);
  const View out = make_image(job.pixels, header.image.size, indexes ? 1 : header.components,
                              header.image.dtype);
  if (image->numcomps != static_cast<uint32_t>(out.channels)) {
    throw decode_error("the JPEG 2000 is damaged: its components are not what its header says");
  }
  const int64_t white = labels || !header.image.picture ? 0 : header.image.white;
  const Colours colours = labels ? Colours::AsStored : header.colours;
  if (out.dtype.size == 1) return assemble<uint8_t>(*image, colours, white, out);
  if (out.dtype.size == 2) return assemble<uint16_t>(*image, colours, white, out);
  return assemble<uint32_t>(*image, colours, white, out);
}

}  // namespace

const Codec kJpeg2000{is_jpeg2000, jpeg2000_header, decode_jpeg2000};

}  // namespace safeio
