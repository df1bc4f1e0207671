#pragma once

#include <string>

#include "image/view.h"

namespace safeio {

/// Draws one line of printable ASCII in white on the grey image `strip`, which is about 16 pixels
/// high. A line that is too long loses its end to "...".
void draw_line(const View& strip, const std::string& text);

}  // namespace safeio
