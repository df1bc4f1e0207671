#pragma once

#include "image/kernels/taps.h"
#include "image/view.h"

namespace safeio {

/// Computes `window` of a resized image into `out`, from just the axes' reach of the source.
/// It uses all of `workspace.temporary`. A `sink` gets each row as soon as it is made, and `out`
/// may then have a stride of 0.
void resample(const View& in, const Axis& across, const Axis& down, Rect window, const View& out,
              Workspace& workspace, RowSink* sink = nullptr);

}  // namespace safeio
