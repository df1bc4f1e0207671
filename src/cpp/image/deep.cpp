#include "image/deep.h"

#include <algorithm>

namespace safeio {
namespace {

/// The weights of a run of outputs, `most` for each.
struct Weights {
  Weights(const Axis& axis, int start, int count, Scratch& scratch) {
    for (int i = 0; i < count; ++i) most = std::max<size_t>(most, axis.reach(start + i, 1).second);
    values = scratch.reserve<double>((most + 1) * count);
    spans = reinterpret_cast<Span*>(values + most * count);
    const int origin = axis.reach(start, count).first;
    for (int i = 0; i < count; ++i) {
      const auto [first, taps] = axis.reach(start + i, 1);
      spans[i] = {first - origin, taps};
      axis.weigh(start + i, values + i * most);
    }
  }

  struct Span {
    int32_t first, count;
  };

  size_t most = 0;
  double* values;
  Span* spans;
};

template <class T>
void resample_as(const View& in, const Weights& across, const Weights& down, const View& out,
                 Workspace& workspace) {
  const size_t channels = in.channels, wide = in.width * channels, narrow = out.width * channels;
  T* stored = workspace.temporary[2].reserve<T>(2 * wide + narrow);
  T *row = stored + wide, *result = row + wide;
  for (int y = 0; y < out.height; ++y) {
    // Taps of no weight are skipped, so that a NaN spreads no further than the filter.
    std::fill_n(row, wide, 0);
    for (int tap = 0; tap < down.spans[y].count; ++tap) {
      const auto weight = static_cast<T>(down.values[y * down.most + tap]);
      if (weight == 0) continue;
      load_values(in.row(down.spans[y].first + tap), in.dtype, wide, stored);
      for (size_t i = 0; i < wide; ++i) row[i] += weight * stored[i];
    }
    std::fill_n(result, narrow, 0);
    for (size_t x = 0; x < static_cast<size_t>(out.width); ++x) {
      const T* from = row + across.spans[x].first * channels;
      for (int tap = 0; tap < across.spans[x].count; ++tap, from += channels) {
        const auto weight = static_cast<T>(across.values[x * across.most + tap]);
        if (weight == 0) continue;
        for (size_t c = 0; c < channels; ++c) result[x * channels + c] += weight * from[c];
      }
    }
    store_values(result, narrow, out.dtype, out.row(y));
  }
}

}  // namespace

void resample_deep(const View& in, const Axis& across, const Axis& down, Rect window,
                   const View& out, Workspace& workspace) {
  const Weights columns(across, window.x, window.width, workspace.temporary[0]);
  const Weights rows(down, window.y, window.height, workspace.temporary[1]);
  (fits_float(in.dtype) ? resample_as<float> : resample_as<double>)(in, columns, rows, out,
                                                                    workspace);
}

void write_deep(const View& image, bool mirror, const OutputFormat& format, uint8_t* into,
                Workspace& workspace) {
  const bool mapped = format.changes(image.dtype);
  const size_t width = image.width, channels = image.channels, size = format.dtype.size;
  auto* values = workspace.temporary[0].reserve<float>(width * channels);
  uint8_t* converted = workspace.temporary[1].reserve(width * channels * size);
  for (int y = 0; y < image.height; ++y) {
    const uint8_t* row = image.row(y);
    if (mapped) {
      load_values(row, image.dtype, width * channels, values);
      for (size_t c = 0; c < channels; ++c) {
        const auto [mean, gain] = format.bands.at(c);
        for (size_t i = c; i < width * channels; i += channels)
          values[i] = (values[i] - mean) * gain;
      }
      store_values(values, width * channels, format.dtype, converted);
      row = converted;
    }
    if (format.channels_last && !mirror) {
      std::memcpy(into + y * width * channels * size, row, width * channels * size);
      continue;
    }
    if (mirror) row += (width - 1) * channels * size;
    for (size_t c = 0; c < channels; ++c) {
      const size_t first =
          format.channels_last ? y * width * channels + c : (c * image.height + y) * width;
      copy_spaced(row + c * size, mirror ? -image.channels : image.channels, into + first * size,
                  format.channels_last ? image.channels : 1, size, image.width);
    }
  }
}

cv::Mat as_floats(const View& image) {
  const bool narrow = fits_float(image.dtype);
  cv::Mat floats(image.height, image.width, CV_MAKETYPE(narrow ? CV_32F : CV_64F, image.channels));
  const size_t count = size_t(image.width) * image.channels;
  for (int y = 0; y < image.height; ++y) {
    narrow ? load_values(image.row(y), image.dtype, count, floats.ptr<float>(y))
           : load_values(image.row(y), image.dtype, count, floats.ptr<double>(y));
  }
  return floats;
}

void from_floats(const cv::Mat& floats, const View& out) {
  const size_t count = size_t(out.width) * out.channels;
  for (int y = 0; y < out.height; ++y) {
    fits_float(out.dtype) ? store_values(floats.ptr<float>(y), count, out.dtype, out.row(y))
                          : store_values(floats.ptr<double>(y), count, out.dtype, out.row(y));
  }
}

}  // namespace safeio
