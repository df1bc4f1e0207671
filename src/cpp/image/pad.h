#pragma once

#include "image/plan.h"

namespace safeio {

enum class PadMode {
  Constant,
  Edge,      ///< aaa|abc
  Reflect,   ///< dcb|abcd
  Symmetric  ///< cba|abc
};

struct Padding {
  int left = 0, top = 0, right = 0, bottom = 0;  ///< Not negative.
  PadMode mode = PadMode::Constant;
  Fill fill;
};

/// Appends a border, unless it is empty.
void pad(Plan& plan, const Padding& padding);
void pad(Chain& chain, const Padding& padding);

}  // namespace safeio
