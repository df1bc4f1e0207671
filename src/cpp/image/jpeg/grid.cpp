#include "image/jpeg/grid.h"

#include "image/jpeg/idct.h"

namespace safeio::jpeg {

std::optional<Grid> Grid::of(const Frame& frame) {
  if (frame.header.bits != 8 || frame.lossless || !has_vector_kernels()) return std::nullopt;
  if (frame.component_count != 1 && frame.component_count != 3) return std::nullopt;
  const Size size = frame.header.size;
  constexpr int kLongestSide = 65500;  // libjpeg's own limit.
  if (std::max(size.width, size.height) > kLongestSide) return std::nullopt;
  Size sampling{frame.components[0].across, frame.components[0].down};
  if (sampling.height < 1 || sampling.height > sampling.width || sampling.width > 2)
    return std::nullopt;
  if (frame.component_count == 1) sampling = {1, 1};
  // libjpeg upsamples a plane of one or two samples across in another way.
  if (sampling.width == 2 && size.width <= 4) return std::nullopt;
  for (int c = 0; c < frame.component_count; ++c) {
    const Component& component = frame.components[c];
    if (c > 0 && (component.across != 1 || component.down != 1)) return std::nullopt;
    if (component.quantiser > 3 || frame.quantisers[component.quantiser].empty())
      return std::nullopt;
  }
  return Grid{
      sampling,
      {(size.width - 1) / (8 * sampling.width) + 1, (size.height - 1) / (8 * sampling.height) + 1}};
}

}  // namespace safeio::jpeg
