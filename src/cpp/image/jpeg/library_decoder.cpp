#include "image/jpeg/library_decoder.h"

#include <csetjmp>
#include <cstdio>
#include <new>

// jpeglib.h needs <cstdio> first, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
//
#include <jerror.h>

#if !defined(LIBJPEG_TURBO_VERSION_NUMBER) || LIBJPEG_TURBO_VERSION_NUMBER < 2001004
#error "safeio needs libjpeg-turbo 2.1.4+: apt install libjpeg-dev, or conda install libjpeg-turbo"
#endif

namespace safeio::jpeg {
namespace {

/// Adobe's inverted CMYK, in place, with OpenCV's arithmetic.
void convert_cmyk(uint8_t* row, int width, int channels) {
  for (ptrdiff_t x = 0; x < width; ++x) {
    const int black = row[4 * x + 3];
    std::array<int, 4> rgba{0, 0, 0, 255};
    for (int c = 0; c < 3; ++c) rgba[c] = black - ((255 - row[4 * x + c]) * black >> 8);
    if (channels == 1) rgba[0] = (4899 * rgba[0] + 9617 * rgba[1] + 1868 * rgba[2] + 8192) >> 14;
    for (int c = 0; c < channels; ++c) row[x * channels + c] = static_cast<uint8_t>(rgba[c]);
  }
}

/// Owns libjpeg's state. libjpeg reports failure by longjmp, which lands in `decode`.
class Decompressor {
 public:
  Decompressor(uint64_t most_scans, bool fill) : most_scans_(most_scans), fill_(fill) {
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = fail;
    errors_.emit_message = warn;
    progress_.progress_monitor = count_scans;
    info_.client_data = this;
  }
  ~Decompressor() { jpeg_destroy_decompress(&info_); }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;

  /// Nothing with a destructor may live in here, or in what it calls.
  bool decode(Bytes file, Rect rect, int channels, int reduction, Scratch& scratch) {
    if (setjmp(landing_) != 0) return false;
    jpeg_create_decompress(&info_);
    info_.progress = &progress_;
    jpeg_mem_src(&info_, file.data(), file.size());
    jpeg_read_header(&info_, TRUE);
    info_.out_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_EXT_RGBA;
    if (info_.num_components == 4) info_.out_color_space = JCS_CMYK;
    info_.scale_denom = reduction;
    jpeg_start_decompress(&info_);
    if (!fill_ && has_unscanned_data()) {
      ran_out_ = incomplete_ = true;
      return false;
    }
    read_rows(rect, channels, reduction, scratch);
    return true;
  }

  [[nodiscard]] View result() const { return result_; }

  [[nodiscard]] Error failure(int height) const {
    if (code_ == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (static_cast<uint64_t>(info_.input_scan_number) > most_scans_) {
      throw_past_limit(cat("the JPEG has ", info_.input_scan_number, " scans or more"), "scans",
                       most_scans_);
    }
    const auto rows =
        std::min<int64_t>(int64_t{8} * info_.input_iMCU_row * info_.max_v_samp_factor, height);
    const bool lacking = incomplete_ || code_ == JWRN_HIT_MARKER || ran_out_;
    if (!lacking) return decode_error(cat("the JPEG is damaged or unsupported: ", message_.data()));
    const char* verb = ran_out_ ? "the JPEG ends" : "the JPEG has bytes missing: its data ends";
    Error error = decode_error(
        info_.progressive_mode != 0 || incomplete_
            ? cat(verb, " in scan ", info_.input_scan_number, ", before the image is whole")
            : cat(verb, " after ", rows, " of ", height, " rows"));
    if (ran_out_) error.fault = Fault::CutShort;
    return error;
  }

 private:
  /// Whether a file of several scans was cut between two of them, which libjpeg takes for whole.
  [[nodiscard]] bool has_unscanned_data() const {
    for (int c = 0; c < info_.num_components; ++c) {
      if (info_.comp_info[c].quant_table == nullptr) return true;
      if (!ran_out_ || info_.coef_bits == nullptr) continue;
      for (const int bits_missing : info_.coef_bits[c]) {
        if (bits_missing != 0) return true;
      }
    }
    return false;
  }

  /// Cropping and skipping have had bugs with scaling and with rare sampling factors.
  [[nodiscard]] bool can_crop(int reduction) const {
    for (int c = 1; c < info_.num_components; ++c) {
      if (info_.comp_info[c].h_samp_factor * info_.comp_info[c].v_samp_factor != 1) return false;
    }
    // Smoothing, for a progressive file that stops early, looks two blocks to each side.
    for (int c = 0; c < info_.num_components && info_.coef_bits != nullptr; ++c) {
      for (const int bits_missing : info_.coef_bits[c]) {
        if (bits_missing != 0) return false;
      }
    }
    return !fill_ && reduction == 1 && info_.max_h_samp_factor <= 2 &&
           info_.max_v_samp_factor <= info_.max_h_samp_factor;
  }

  void read_rows(Rect rect, int channels, int reduction, Scratch& scratch) {
    const bool crop = can_crop(reduction);
    JDIMENSION left = 0, width = info_.output_width;
    if (crop) {
      // Upsampling treats the crop's edge as the image's, and needs three chroma samples or more.
      constexpr int kMargin = 6;
      left = std::max(rect.x - kMargin, 0);
      width = std::min<JDIMENSION>(rect.right() + kMargin, width) - left;
      jpeg_crop_scanline(&info_, &left, &width);
    }
    // The last row takes those that are not wanted.
    View image =
        make_image(scratch, {static_cast<int>(width), rect.height + 1}, info_.output_components);
    const auto pass_over = [&](JDIMENSION until) {
      if (crop && until > info_.output_scanline)
        jpeg_skip_scanlines(&info_, until - info_.output_scanline);
      JSAMPROW unwanted = image.row(rect.height);
      while (info_.output_scanline < until) jpeg_read_scanlines(&info_, &unwanted, 1);
    };
    pass_over(rect.y);
    for (int y = 0; y < rect.height; ++y) {
      JSAMPROW row = image.row(y);
      jpeg_read_scanlines(&info_, &row, 1);
      if (info_.out_color_space == JCS_CMYK) convert_cmyk(row, image.width, channels);
    }
    // Lost bytes often show only when the data runs out before the last row. Skipping to the very
    // end would not read them, so the last row is decoded.
    if (jpeg_input_complete(&info_) == 0 && info_.output_scanline < info_.output_height) {
      pass_over(info_.output_height - 1);
      JSAMPROW last = image.row(rect.height);
      jpeg_read_scanlines(&info_, &last, 1);
    }
    image.channels = channels;
    result_ = image.part({rect.x - static_cast<int>(left), 0, rect.width, rect.height});
  }

  static Decompressor& owner(j_common_ptr info) {
    return *static_cast<Decompressor*>(info->client_data);
  }

  [[noreturn]] static void fail(j_common_ptr info) {
    Decompressor& self = owner(info);
    self.code_ = info->err->msg_code;
    info->err->format_message(info, self.message_.data());
    std::longjmp(self.landing_, 1);
  }

  /// What counts is whether a block lacked data. A missing end marker alone does no harm.
  static void warn(j_common_ptr info, int level) {
    if (level >= 0) return;
    const int code = info->err->msg_code;
    if (code == JWRN_JPEG_EOF) owner(info).ran_out_ = true;
    // An arithmetic decoder makes up zeros without a word when its data ends.
    const bool unsure = code == JWRN_JPEG_EOF && owner(info).info_.arith_code != 0;
    if (owner(info).fill_ && owner(info).ran_out_ && !unsure) return;
    if (unsure || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC || code == JWRN_BOGUS_PROGRESSION || code == JWRN_ARITH_BAD_CODE) {
      fail(info);
    }
  }

  static void count_scans(j_common_ptr info) {
    Decompressor& self = owner(info);
    if (static_cast<uint64_t>(self.info_.input_scan_number) > self.most_scans_) {
      std::longjmp(self.landing_, 1);
    }
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf landing_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  uint64_t most_scans_;
  bool fill_;
  int code_ = 0;
  bool ran_out_ = false, incomplete_ = false;
  View result_;
};

View decode(const Decoding& job, Bytes file, Rect rect, int reduction, bool fill) {
  Decompressor decompressor(job.limits.scans, fill);
  if (!decompressor.decode(file, rect, job.channels, reduction, job.pixels)) {
    throw decompressor.failure(job.header.size.height);
  }
  return decompressor.result();
}

}  // namespace

View decode_with_library(const Decoding& job, Rect rect, int reduction) {
  return decode(job, job.file, rect, reduction, false);
}

View decode_cut_off(const Decoding& job, Rect rect, int reduction) {
  return decode(job, without_cut_segment(job.file), rect, reduction, true);
}

}  // namespace safeio::jpeg
