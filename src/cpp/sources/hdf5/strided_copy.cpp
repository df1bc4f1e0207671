#include "sources/hdf5/strided_copy.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <type_traits>

namespace safeio::hdf5 {
namespace {

/// Works in strips, so that a transposition uses each cache line in full before it is dropped.
template <class Size>
void copy_plane(const uint8_t* from, uint8_t* to, Stride outer, Stride inner, Size size) {
  constexpr size_t kStrip = 16;
  if (inner.count <= 4 && outer.count > inner.count) std::swap(outer, inner);
  const size_t strip = inner.from < 64 && inner.to < 64 ? inner.count : kStrip;
  for (size_t first = 0; first < inner.count; first += strip) {
    const size_t count = std::min(strip, inner.count - first);
    for (size_t i = 0; i < outer.count; ++i) {
      const uint8_t* in = from + i * outer.from + first * inner.from;
      uint8_t* out = to + i * outer.to + first * inner.to;
#pragma GCC unroll 4
      for (size_t j = 0; j < count; ++j) std::memcpy(out + j * inner.to, in + j * inner.from, size);
    }
  }
}

template <class Size>
void copy_axes(const uint8_t* from, uint8_t* to, std::span<const Stride> axes, Size size) {
  if (axes.size() <= 2) {
    copy_plane(from, to, axes.size() == 2 ? axes[0] : Stride{1, 0, 0}, axes.back(), size);
    return;
  }
  for (size_t i = 0; i < axes[0].count; ++i)
    copy_axes(from + i * axes[0].from, to + i * axes[0].to, axes.subspan(1), size);
}

/// Drops axes of one element, and joins those that follow each other on both sides.
std::span<Stride> simplified(std::span<Stride> axes) {
  std::ranges::sort(axes, std::greater(), &Stride::to);
  size_t kept = 0;
  for (const Stride axis : axes) {
    if (axis.count == 1) continue;
    Stride* last = kept > 0 ? &axes[kept - 1] : nullptr;
    if (last != nullptr && last->from == axis.count * axis.from &&
        last->to == axis.count * axis.to) {
      *last = {last->count * axis.count, axis.from, axis.to};
    } else {
      axes[kept++] = axis;
    }
  }
  return axes.first(kept);
}

}  // namespace

void strided_copy(const uint8_t* from, uint8_t* to, std::span<Stride> axes, size_t element_bytes) {
  size_t size = element_bytes;
  axes = simplified(axes);
  if (!axes.empty() && axes.back().from == size && axes.back().to == size) {
    size *= axes.back().count;
    axes = axes.first(axes.size() - 1);
  }
  if (axes.size() > 2) {
    // The last two axes are the densest on each side. A short one, such as colour, goes outside.
    if (axes.back().count <= 4) std::swap(axes.back(), axes[axes.size() - 2]);
    const auto rest = axes.first(axes.size() - 1);
    const auto densest = std::ranges::min_element(rest, {}, &Stride::from);
    std::rotate(densest, densest + 1, rest.end());
  }
  if (axes.empty()) {
    std::memcpy(to, from, size);
  } else if (size == 1) {
    copy_axes(from, to, axes, std::integral_constant<size_t, 1>());
  } else if (size == 2) {
    copy_axes(from, to, axes, std::integral_constant<size_t, 2>());
  } else if (size == 4) {
    copy_axes(from, to, axes, std::integral_constant<size_t, 4>());
  } else if (size == 8) {
    copy_axes(from, to, axes, std::integral_constant<size_t, 8>());
  } else {
    copy_axes(from, to, axes, size);
  }
}

}  // namespace safeio::hdf5
