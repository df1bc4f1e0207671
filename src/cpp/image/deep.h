#pragma once

#include <opencv2/core.hpp>

#include "image/kernels/taps.h"
#include "image/output.h"
#include "image/values.h"

namespace safeio {

// What the vector kernels do for plain pixels, for all others. The arithmetic is in floats.

/// As `resample`.
void resample_deep(const View& in, const Axis& across, const Axis& down, Rect window,
                   const View& out, Workspace& workspace);

/// As `write_output`. Values that keep their type, and are not mapped, keep every bit.
void write_deep(const View& image, bool mirror, const OutputFormat& format, uint8_t* into,
                Workspace& workspace);

/// For OpenCV, which knows only some of the types: a copy as float32, or float64 if it needs that.
cv::Mat as_floats(const View& image);

/// Converts such a matrix back, into an image of its size.
void from_floats(const cv::Mat& floats, const View& out);

}  // namespace safeio
