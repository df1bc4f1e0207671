#include "base/packed_boxes.h"

#include <algorithm>
#include <cmath>

#include "errors/error.h"

namespace safeio {
namespace {

[[noreturn]] void refuse(std::string cause) {
  throw Error(ErrorKind::Schema, std::move(cause),
              "a detection label is the header's width (2), an object's width (5), and then each "
              "object's class, x1, y1, x2, y2; im2rec packs it with --pack-label");
}

size_t width_of(const char* what, float number, int least) {
  constexpr float kMost = 1 << 24;
  if (number < static_cast<float>(least) || number > kMost || number != std::trunc(number)) {
    refuse(cat("the label gives ", what, " a width of ", double{number},
               ", not a whole number from ", least));
  }
  return static_cast<size_t>(number);
}

}  // namespace

LabelWidths label_widths(std::span<const float> label) {
  if (label.size() < 2) refuse("the label has no boxes: it has fewer than 2 numbers");
  const auto odd = std::ranges::find_if(label, [](float x) { return !std::isfinite(x); });
  if (odd != label.end()) {
    refuse(cat("number ", odd - label.begin() + 1, " of the label is not finite"));
  }
  const LabelWidths widths{width_of("its header", label[0], 2), width_of("an object", label[1], 5)};
  if (widths.header > label.size() || (label.size() - widths.header) % widths.object != 0) {
    refuse(cat("the label's ", label.size(), " numbers are not a header of ", widths.header,
               " and objects of ", widths.object, " each"));
  }
  return widths;
}

}  // namespace safeio
