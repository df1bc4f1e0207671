#include "engine/stored_array.h"

namespace safeio {

ArrayView look_at(const Value& value, std::span<const int64_t> shape, size_t bytes,
                  const Region& region, Scratch& scratch) {
  const bool unread = value.regions != nullptr && *value.regions;
  ArrayView view{value.bytes.data(), {}};
  for (size_t axis = shape.size(); axis-- > 0;) {
    view.steps[axis] = static_cast<ptrdiff_t>(bytes);
    if (!unread) view.data += region.start[axis] * view.steps[axis];
    bytes *= unread ? region.count[axis] : shape[axis];
  }
  if (!unread) return view;
  uint8_t* memory = scratch.reserve(bytes);
  (*value.regions)(region, memory);
  return {memory, view.steps};
}

}  // namespace safeio
