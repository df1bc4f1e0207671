#include "image/orientation.h"

#include "image/as_mat.h"
#include "image/gather.h"

namespace safeio {

Rect Orientation::stored_rect(Rect rect, Size stored) const {
  if (transposed_) rect = {rect.y, rect.x, rect.height, rect.width};
  if (flipped_across_) rect.x = stored.width - rect.right();
  if (flipped_down_) rect.y = stored.height - rect.bottom();
  return rect;
}

void Orientation::apply(Points& points, Size stored) const {
  if (flipped_across_) points.move(PointMap::mirror(stored), stored);
  if (flipped_down_) points.move(PointMap::upend(stored), stored);
  if (transposed_) points.move(PointMap::transpose(), upright_size(stored));
}

void transpose(const View& in, const View& out) {
  const ptrdiff_t bytes = in.pixel_bytes();
  if (bytes <= 4) {
    CHECK_CV_NO_ASSERT(cv::transpose(as_mat(in), as_mat(out)));
    return;
  }
  for (int y = 0; y < out.height; ++y)
    gather_pixels(bytes, out.width, out.row(y), [&](int x) { return in.row(x) + y * bytes; });
}

View Orientation::apply(const View& stored, Scratch& scratch) const {
  if (upright()) return stored;
  const View out = make_image(scratch, upright_size(stored.size()), stored.channels, stored.dtype);
  if (transposed_) transpose(stored, out);
  const bool across = transposed_ ? flipped_down_ : flipped_across_;
  const bool down = transposed_ ? flipped_across_ : flipped_down_;
  if (across || down) {
    const int code = across && down ? -1 : static_cast<int>(across);
    CHECK_CV_NO_ASSERT(cv::flip(as_mat(transposed_ ? out : stored), as_mat(out), code));
  }
  return out;
}

}  // namespace safeio
