#include "image/codecs/quiet_opencv.h"

#include <iostream>

#include "errors/check_cv.h"

namespace safeio {
namespace {

thread_local bool muted = false;

class Filter final : public std::streambuf {
 public:
  explicit Filter(std::streambuf* target) : target_(target) {}

 private:
  int_type overflow(int_type c) override {
    if (muted || c == traits_type::eof()) return traits_type::not_eof(c);
    return target_->sputc(traits_type::to_char_type(c));
  }
  std::streamsize xsputn(const char* text, std::streamsize count) override {
    return muted ? count : target_->sputn(text, count);
  }
  int sync() override { return target_->pubsync(); }

  std::streambuf* target_;
};

}  // namespace

void prepare_opencv() {
  CHECK_CV_NO_ASSERT(cv::setNumThreads(0));
  // Never destroyed, since std::cerr is used until the process ends.
  static auto* const filter = new Filter(std::cerr.rdbuf());
  std::cerr.rdbuf(filter);
}

MuteOpenCV::MuteOpenCV() { muted = true; }
MuteOpenCV::~MuteOpenCV() { muted = false; }

}  // namespace safeio
