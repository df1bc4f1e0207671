#pragma once

#include <memory>

#include "image/codecs/codec.h"
#include "image/jpeg/memory.h"
#include "image/orientation.h"

namespace safeio {

/// One thread's image decoder, for every format, told by content. It prints nothing, and damage
/// is a DecodeError.
class Decoder {
 public:
  explicit Decoder(const Limits& limits);
  ~Decoder();

  /// Whether a cut-off JPEG or PNG gives the rows or scans that it has, and a notice.
  void fill_truncated(bool fill);

  /// Reads the header of `file`, which must stay valid for `decode`. With `exif`, `size()` and
  /// `decode` speak of the upright image.
  const ImageHeader& open(Bytes file, bool exif);

  [[nodiscard]] Size size() const;

  [[nodiscard]] Orientation orientation() const;

  /// Whether `decode` takes a `reduction`.
  [[nodiscard]] bool can_reduce() const;

  /// The pixels of `rect` as a full decode gives them, valid until the next call. With a
  /// `reduction` of 2, 4 or 8, `rect` is in the pixels of an image that much smaller. An image
  /// whose header has no `picture` is a skippable SchemaError.
  View decode(Rect rect, int channels, int reduction = 1, const JpegMemory& memory = {});

  /// The stored values of `rect`, unscaled, in the header's `bands` and `dtype`: full brightness is
  /// its `white`. For an 8-bit picture of 1, 3 or 4 bands this is `decode`. Valid until the next
  /// call.
  View decode_deep(Rect rect);

  /// All the numbers that a mask holds, upright: a palette's indexes and not its colours, as uint8
  /// (if the header's `dtype` is) or uint16. An image with colours is a SchemaError. Valid until
  /// the next call.
  View decode_labels();

  /// The warnings to give about the open image. Call it after decoding, which may find that the
  /// file is cut short, and which decides whether depth is lost.
  void add_notices(std::vector<Notice>& notices) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace safeio
