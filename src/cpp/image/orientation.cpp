#include "image/orientation.h"

#include "image/as_mat.h"

namespace safeio {

Rect Orientation::stored_rect(Rect rect, Size stored) const {
  if (transposed_) rect = {rect.y, rect.x, rect.height, rect.width};
  if (flipped_across_) rect.x = stored.width - rect.right();
  if (flipped_down_) rect.y = stored.height - rect.bottom();
  return rect;
}

View Orientation::apply(const View& stored, Scratch& scratch) const {
  if (upright()) return stored;
  const View out = make_image(scratch, upright_size(stored.size()), stored.channels, stored.dtype);
  if (transposed_) CHECK_CV_NO_ASSERT(cv::transpose(as_mat(stored), as_mat(out)));
  const bool across = transposed_ ? flipped_down_ : flipped_across_;
  const bool down = transposed_ ? flipped_across_ : flipped_down_;
  if (across || down) {
    const int code = across && down ? -1 : static_cast<int>(across);
    CHECK_CV_NO_ASSERT(cv::flip(as_mat(transposed_ ? out : stored), as_mat(out), code));
  }
  return out;
}

}  // namespace safeio
