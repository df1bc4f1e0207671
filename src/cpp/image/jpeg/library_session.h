#pragma once

// Include it after the jpeglib.h and jerror.h of the library that is to run.

#include <csetjmp>
#include <new>

#include "image/jpeg/leftover.h"
#include "image/jpeg/markers.h"

namespace safeio::jpeg {

/// Owns libjpeg's state, feeds it a file and judges its warnings. libjpeg reports failure by
/// longjmp, so nothing with a destructor may live in the `read()` of `Reader`, which derives from
/// this. It is a template since two libraries, whose structures differ, may be in one build.
template <class Reader>
class LibrarySession {
 public:
  LibrarySession(const LibrarySession&) = delete;
  LibrarySession& operator=(const LibrarySession&) = delete;

  /// Gives what `Reader::read` does. Damage is a DecodeError.
  View run() {
    if (!succeeds()) throw failure();
    if (leftover_ != 0) job_.notices.push_back(leftover_notice(leftover_));
    return result_;
  }

 protected:
  ~LibrarySession() { jpeg_destroy_decompress(&info_); }

  /// Reads all the scans of a file that has several.
  void start() {
    jpeg_start_decompress(&info_);
    if (cut_off_ || !has_unscanned_data()) return;
    ran_out_ = incomplete_ = true;
    std::longjmp(landing_, 1);
  }

  const Decoding& job_;
  const Frame& frame_;
  const bool cut_off_;
  jpeg_decompress_struct info_{};

 private:
  friend Reader;

  /// With `cut_off`, the file may end early.
  LibrarySession(const Decoding& job, const Frame& frame, bool cut_off)
      : job_(job), frame_(frame), cut_off_(cut_off) {
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = fail;
    errors_.emit_message = hear;
    progress_.progress_monitor = count_scans;
    info_.client_data = this;
    const Bytes file = cut_off ? without_cut_segment(job.file) : job.file;
    source_.next_input_byte = file.data();
    source_.bytes_in_buffer = file.size();
    source_.init_source = source_.term_source = [](j_decompress_ptr) {};
    source_.fill_input_buffer = run_out;
    source_.skip_input_data = skip;
    source_.resync_to_restart = jpeg_resync_to_restart;
  }

  bool succeeds() {
    if (setjmp(landing_) != 0) return whole_ && !spoilt_;
    jpeg_create_decompress(&info_);
    info_.progress = &progress_;
    info_.src = &source_;
    jpeg_read_header(&info_, TRUE);
    result_ = static_cast<Reader*>(this)->read();
    // Leftover data shows on the way to the next marker. What is wrong after that does no harm.
    whole_ = true;
    if (jpeg_input_complete(&info_) == 0) jpeg_consume_input(&info_);
    return true;
  }

  [[nodiscard]] Error failure() const {
    if (code_ == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (static_cast<uint64_t>(info_.input_scan_number) > job_.limits.scans) {
      throw_past_limit(cat("the JPEG has ", info_.input_scan_number, " scans or more"), "scans",
                       job_.limits.scans);
    }
    if (spoilt_) return leftover_error(leftover_);
    const int height = frame_.header.size.height;
    const auto rows =
        std::min<int64_t>(int64_t{8} * info_.input_iMCU_row * info_.max_v_samp_factor, height);
    const bool lacking = incomplete_ || code_ == JWRN_HIT_MARKER || ran_out_;
    if (!lacking) return decode_error(cat("the JPEG is damaged or unsupported: ", message_.data()));
    const char* verb = ran_out_ ? "the JPEG ends" : "the JPEG has bytes missing: its data ends";
    Error error = decode_error(
        frame_.progressive || incomplete_
            ? cat(verb, " in scan ", info_.input_scan_number, ", before the image is whole")
            : cat(verb, " after ", rows, " of ", height, " rows"));
    if (ran_out_) error.fault = Fault::CutShort;
    return error;
  }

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

  static LibrarySession& owner(void* client_data) {
    return *static_cast<LibrarySession*>(client_data);
  }

  static boolean run_out(j_decompress_ptr info) {
    static constexpr std::array<JOCTET, 2> kEndMarker{0xFF, JPEG_EOI};
    WARNMS(info, JWRN_JPEG_EOF);
    info->src->next_input_byte = kEndMarker.data();
    info->src->bytes_in_buffer = kEndMarker.size();
    return TRUE;
  }

  static void skip(j_decompress_ptr info, long count) {
    const size_t skipped = std::min<size_t>(std::max(count, 0L), info->src->bytes_in_buffer);
    info->src->next_input_byte += skipped;
    info->src->bytes_in_buffer -= skipped;
  }

  [[noreturn]] static void fail(j_common_ptr info) {
    LibrarySession& self = owner(info->client_data);
    self.code_ = info->err->msg_code;
    info->err->format_message(info, self.message_.data());
    std::longjmp(self.landing_, 1);
  }

  /// What counts is whether a block lacked data. A missing end marker alone does no harm.
  static void hear(j_common_ptr info, int level) {
    LibrarySession& self = owner(info->client_data);
    const int code = info->err->msg_code;
    if (level >= 0) {  // It traces every marker.
      if (code != JTRC_RST) self.in_scan_ = code == JTRC_SOS_PARAMS;
      return;
    }
    if (code == JWRN_JPEG_EOF) self.ran_out_ = true;
    // An arithmetic decoder makes up zeros without a word when its data ends.
    const bool unsure = code == JWRN_JPEG_EOF && self.info_.arith_code != 0;
    if (self.cut_off_ && self.ran_out_ && !unsure) return;
    // Between the segments of a progressive file, such bytes are a scan that has lost its header.
    const bool among_scans =
        self.in_scan_ || (self.frame_.progressive && self.info_.input_scan_number > 0);
    if (code == JWRN_EXTRANEOUS_DATA && among_scans && !self.ran_out_) {
      self.judge_leftover(info->err->msg_parm.i[0]);
    }
    // NOLINTBEGIN(misc-redundant-expression): GDCM's library has one code for two of these.
    if (unsure || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC || code == JWRN_BOGUS_PROGRESSION || code == JWRN_ARITH_BAD_CODE) {
      // NOLINTEND(misc-redundant-expression)
      fail(info);
    }
  }

  /// libjpeg has just passed over `count` bytes. Only with restart markers does that include the
  /// few that it had read ahead. Cameras leave such junk, but they write no progressive files.
  void judge_leftover(size_t count) {
    const bool few = info_.restart_interval != 0 ? count <= kFewBytes : count < kFewBytes / 2;
    const Bytes read(job_.file.data(), source_.next_input_byte);
    if (few || is_padding(read.last(std::min(count, read.size())))) return;
    leftover_ += count;
    spoilt_ = frame_.progressive && count > 2 * kFewBytes;
    if (spoilt_) std::longjmp(landing_, 1);
  }

  static void count_scans(j_common_ptr info) {
    LibrarySession& self = owner(info->client_data);
    if (static_cast<uint64_t>(self.info_.input_scan_number) > self.job_.limits.scans) {
      std::longjmp(self.landing_, 1);
    }
  }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  jpeg_source_mgr source_{};
  std::jmp_buf landing_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  int code_ = 0;
  bool in_scan_ = false, ran_out_ = false, incomplete_ = false, whole_ = false, spoilt_ = false;
  size_t leftover_ = 0;
  View result_;
};

}  // namespace safeio::jpeg
