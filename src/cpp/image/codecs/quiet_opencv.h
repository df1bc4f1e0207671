#pragma once

namespace safeio {

/// Turns OpenCV's own thread pool off, since our workers fill the cores and it can hang after a
/// fork, and installs the filter that `MuteOpenCV` works. Call it once, before any thread starts.
void prepare_opencv();

/// While one lives, what this thread writes to std::cerr is dropped. cv::imdecode prints its
/// failures there, and no setting stops it. Other threads' output passes.
class MuteOpenCV {
 public:
  MuteOpenCV();
  ~MuteOpenCV();
  MuteOpenCV(const MuteOpenCV&) = delete;
  MuteOpenCV& operator=(const MuteOpenCV&) = delete;
};

}  // namespace safeio
