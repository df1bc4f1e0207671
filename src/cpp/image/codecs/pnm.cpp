// PBM, PGM and PPM. OpenCV ignores a binary file's maximum value, and stretches a plain one's.

#include <bit>
#include <cctype>

#include "image/codecs/codec.h"

namespace safeio {
namespace {

bool is_pnm(std::string_view file) {
  return file.size() >= 3 && file[0] == 'P' && file[1] >= '1' && file[1] <= '6' &&
         std::isspace(static_cast<uint8_t>(file[2])) != 0;
}

class Pnm {
 public:
  explicit Pnm(Bytes file)
      : file_(file),
        plain(file[1] <= '3'),
        bitmap(file[1] == '1' || file[1] == '4'),
        bands(file[1] == '3' || file[1] == '6' ? 3 : 1),
        width(number()),
        height(number()),
        maximum(bitmap ? 1 : number()) {
    if (maximum < 1 || maximum > 65535) {
      throw decode_error(cat("the PNM's header gives it a maximum value of ", maximum));
    }
  }

  template <class T>
  void read_samples(T* out, size_t count, bool stretch) {
    if (!plain) require_bytes(file_, ++at_ + count * sizeof(T), "PNM");
    if (!plain && maximum == 255) {
      std::copy_n(&file_[at_], count, out);
      return;
    }
    for (size_t i = 0; i < count; ++i) {
      const int64_t value = plain            ? number()
                            : sizeof(T) == 1 ? file_[at_ + i]
                                             : load_be16(&file_[at_ + 2 * i]);
      if (value > maximum) {
        throw decode_error(
            cat("the PNM is damaged: it holds ", value, ", but its maximum value is ", maximum));
      }
      out[i] = static_cast<T>(stretch ? (255 * value + maximum / 2) / maximum : value);
    }
  }

 private:
  int64_t number() {
    for (bool comment = false; at_ < file_.size(); ++at_) {
      comment = file_[at_] == '#' || (comment && file_[at_] != '\n' && file_[at_] != '\r');
      if (!comment && std::isspace(file_[at_]) == 0) break;
    }
    require_bytes(file_, at_ + 1, "PNM");
    int64_t value = 0;
    for (; at_ < file_.size() && std::isdigit(file_[at_]) != 0; ++at_) {
      value = std::min<int64_t>(10 * value + (file_[at_] - '0'), INT32_MAX);
    }
    // OpenCV swallows this byte whatever it is, and could then read a size that passed no limit.
    if (at_ < file_.size() && std::isspace(file_[at_]) == 0) {
      throw decode_error(cat("the PNM is damaged: byte ", with_commas(at_), " is not a digit"));
    }
    return value;
  }

  Bytes file_;
  size_t at_ = 2;

 public:
  const bool plain, bitmap;
  const int bands;
  const int64_t width, height, maximum;
};

ImageHeader pnm_header(Bytes file, const Limits& limits) {
  const Pnm pnm(file);
  const Size size = claimed_size("PNM", pnm.width, pnm.height, limits);
  require_room("PNM", size, file.size(), pnm.bitmap ? size.area() / 8 : size.area());
  ImageHeader header{.format = "PNM", .size = size, .channels = pnm.bands};
  header.with_bits(static_cast<int>(std::bit_width(static_cast<uint32_t>(pnm.maximum))));
  if (header.bits > 8) header.white = static_cast<uint32_t>(pnm.maximum);
  return header;
}

View decode_pnm(const Decoding& job) {
  Pnm pnm(job.file);
  const bool stretched_right =
      pnm.maximum == 255 || pnm.maximum == 65535 || (pnm.plain && pnm.maximum < 255);
  const bool as_stored = !pnm.plain && pnm.maximum == 255 && job.channels == pnm.bands;
  if (pnm.bitmap || (job.want == Want::Picture && stretched_right && !as_stored))
    return decode_with_opencv(job);
  const View out = job.samples();
  const size_t count = out.size().area() * out.channels;
  if (out.dtype == kUInt8) {
    pnm.read_samples(out.data, count, job.want != Want::Labels);
  } else {
    pnm.read_samples(reinterpret_cast<uint16_t*>(out.data), count, false);
  }
  return out;
}

}  // namespace

const Codec kPnm{is_pnm, pnm_header, decode_pnm};

}  // namespace safeio
