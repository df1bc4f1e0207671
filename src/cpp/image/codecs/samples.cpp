#include "image/codecs/samples.h"

#include <bit>
#include <opencv2/imgproc.hpp>

#include "image/as_mat.h"
#include "image/codecs/codec.h"

namespace safeio {
namespace {

template <class Scale>
View narrow(const View& in, Scale scale) {
  const View out = dense_view(in.data, in.size(), in.channels);
  for (int y = 0; y < in.height; ++y) {
    const uint8_t* from = in.row(y);
    uint8_t* to = out.row(y);
    for (size_t i = 0, count = out.row_bytes(); i < count; ++i) {
      to[i] = static_cast<uint8_t>(scale(load<uint16_t>(from + 2 * i)));
    }
  }
  return out;
}

template <class T>
View narrow_labels(const View& in, const View& out) {
  for (int y = 0; y < in.height; ++y) {
    for (size_t x = 0; x < static_cast<size_t>(in.width); ++x) {
      const auto label = static_cast<double>(load<T>(in.row(y) + x * sizeof(T)));
      const bool fits = label >= 0 && label <= 65535;
      if (!fits || label != static_cast<uint16_t>(label)) {
        throw Error(
            ErrorKind::Schema,
            cat("an encoded mask holds whole numbers from 0 to 65,535, but this one has ", label),
            "number its labels afresh, or store it as an array");
      }
      reinterpret_cast<uint16_t*>(out.row(y))[x] = static_cast<uint16_t>(label);
    }
  }
  return out;
}

}  // namespace

View round_to_8_bits(const View& samples, uint32_t white) {
  return narrow(samples, [white](uint32_t value) { return (255 * value + white / 2) / white; });
}

View to_picture(const View& samples, uint32_t white, int channels, Scratch& scratch) {
  View image = samples;
  if (image.dtype == kUInt16) {
    // Whole bits are cut off, as libpng and OpenCV do.
    const int shift = static_cast<int>(std::bit_width(white)) - 8;
    image = std::has_single_bit(white + 1)
                ? narrow(image, [shift](uint32_t value) { return value >> shift; })
                : round_to_8_bits(image, white);
  }
  if (image.channels == channels) return image;
  const View out = make_image(scratch, image.size(), channels);
  const size_t bands = image.channels, width = image.width;
  for (int y = 0; y < image.height && (bands == 2 || bands > 4); ++y) {
    uint8_t* row = image.row(y);
    for (size_t x = 0; x < width; ++x) {
      const uint8_t* pixel = row + x * bands;
      if (bands == 2) {
        const std::array<uint8_t, 4> rgba{pixel[0], pixel[0], pixel[0], pixel[1]};
        std::copy_n(rgba.begin(), channels, out.row(y) + x * channels);
      } else {
        std::memmove(row + 4 * x, pixel, 4);
      }
    }
  }
  image.channels = std::min(image.channels, 4);
  if (bands != 2) convert_channels(image, out);
  return out;
}

void copy_as_bgr(const View& picture, uint8_t* to) {
  const View out = dense_view(to, picture.size(), picture.channels);
  const int code = picture.channels == 3 ? cv::COLOR_RGB2BGR : cv::COLOR_RGBA2BGRA;
  CHECK_CV_NO_ASSERT(cv::cvtColor(as_mat(picture), as_mat(out), code));
}

View to_labels(const View& samples, Scratch& scratch) {
  const DType dtype = samples.dtype;
  if (dtype == kUInt8 || dtype == kUInt16) return samples;
  const View out = make_image(scratch, samples.size(), 1, kUInt16);
  if (dtype == kInt8) return narrow_labels<int8_t>(samples, out);
  if (dtype == DType{'i', 2}) return narrow_labels<int16_t>(samples, out);
  if (dtype == kInt32) return narrow_labels<int32_t>(samples, out);
  if (dtype == DType{'u', 4}) return narrow_labels<uint32_t>(samples, out);
  if (dtype == kFloat32) return narrow_labels<float>(samples, out);
  if (dtype == kFloat64) return narrow_labels<double>(samples, out);
  throw Error(ErrorKind::Schema, "a mask holds whole numbers, but this one has floats of 16 bits",
              "save it with integers");
}

View turn_upright(const View& stored, Orientation orientation, Scratch& scratch) {
  const ptrdiff_t bytes = stored.pixel_bytes();
  if (bytes <= 4 || orientation.upright()) return orientation.apply(stored, scratch);
  const View out =
      make_image(scratch, orientation.upright_size(stored.size()), stored.channels, stored.dtype);
  const auto offset = [&](int x, int y) {
    const Rect place = orientation.stored_rect({x, y, 1, 1}, stored.size());
    return place.y * stored.stride + place.x * bytes;
  };
  const ptrdiff_t step = offset(1, 0) - offset(0, 0);
  for (int y = 0; y < out.height; ++y) {
    const uint8_t* from = stored.data + offset(0, y);
    for (int x = 0; x < out.width; ++x) std::memcpy(out.row(y) + x * bytes, from + x * step, bytes);
  }
  return out;
}

}  // namespace safeio
