#pragma once

#include <array>
#include <vector>

#include "base/dtype.h"
#include "image/values.h"
#include "image/view.h"

namespace safeio {

/// Turns a pixel x of each channel into (x - mean) * gain + bias, in float32 and unfused.
struct ValueMap {
  std::array<float, 4> mean{0, 0, 0, 0};
  std::array<float, 4> gain{1, 1, 1, 1};
  std::array<float, 4> bias{0, 0, 0, 0};
};

/// How images are laid down in a batch.
struct OutputFormat {
  /// uint8 takes pixels as they are. int8 (rounded, saturated), float32, float16 and bfloat16
  /// take them through the value map.
  DType dtype = kUInt8;
  bool channels_last = false;
  bool converts_mask = false;  ///< Otherwise a mask keeps its stored type.
  ValueMap values;
  std::vector<std::array<float, 2>> bands;  ///< The mean and gain of every channel.
  /// If not empty, a mean for each output element, in the output's layout, in place of
  /// `values.mean`. It applies before mirroring.
  std::vector<float> mean_image;

  /// Whether values of the type `stored` come out other than they are.
  [[nodiscard]] bool changes(DType stored) const {
    return dtype != stored || std::ranges::count(bands, std::array{0.F, 1.F}) < std::ssize(bands);
  }
};

/// Mirrors, maps, converts and transposes `image` into `into`, in one pass over both.
void write_output(const View& image, bool mirror, const ValueMap& values,
                  const OutputFormat& format, uint8_t* into, Scratch& scratch);

/// `write_output` for the commonest case, from RGB pixels to three planes of floats. Given a row at
/// a time, its stores reach memory while the next row is being computed.
class PlaneWriter final : public RowSink {
 public:
  static bool takes(Size size, PixelType type, const OutputFormat& format);

  PlaneWriter(Size size, bool mirror, const ValueMap& values, DType dtype, uint8_t* into);
  void take(const View& rows) override;

  struct Job {
    Size size;
    bool mirror;
    ValueMap values;
    uint8_t* into;
    int top = 0;  ///< The next row.
  };
  using Kernel = void (*)(const View& rows, const Job& job);

 private:
  Job job_;
  Kernel kernel_;
};

/// Copies pixels of any type into `into`, as they are or mirrored, with no gaps between rows.
void copy_pixels(const View& image, bool mirror, uint8_t* into, Scratch& scratch);

/// Converts `count` finished values to `dtype` as `write_output` does.
void write_values(const float* values, size_t count, DType dtype, uint8_t* into);

}  // namespace safeio
