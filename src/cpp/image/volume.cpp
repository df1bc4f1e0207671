#include "image/volume.h"

#include "errors/error.h"

namespace safeio {

void Volume::crop(Sides corner, Sides size) {
  if (size[0] > sides[0] || size[1] > sides[1] || size[2] > sides[2]) {
    throw Error(ErrorKind::Schema,
                cat("the volume is (", sides[0], ", ", sides[1], ", ", sides[2],
                    "), smaller than the crop of (", size[0], ", ", size[1], ", ", size[2], ")"),
                "crop less, or store the volumes padded");
  }
  for (size_t axis = 0; axis < 3; ++axis)
    start[axis] += flipped[axis] ? sides[axis] - corner[axis] - size[axis] : corner[axis];
  sides = size;
}

}  // namespace safeio
