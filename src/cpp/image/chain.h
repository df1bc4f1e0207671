#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "base/limits.h"
#include "image/output.h"
#include "image/role.h"
#include "image/values.h"
#include "image/view.h"

namespace safeio {

/// One operation on pixels, with all its choices made. It is never destroyed, so it holds only
/// plain values and pointers into the Step that made it.
class Op {
 public:
  /// Set to true by operations whose result is the same before or after mirroring.
  static constexpr bool kCommutesWithMirror = false;

  /// Set to true by operations that take more than 8-bit grey, RGB and RGBA.
  static constexpr bool kAnyPixels = false;

  /// The part of the input that `window` of the output depends on.
  [[nodiscard]] virtual Rect needs(Rect /*window*/) const { return Rect::whole(input); }

  /// Returns just `window` of the output, given just `needs(window)` of the input. It must not
  /// write to `in`, and may call `workspace.image` once.
  virtual View run(const View& in, Rect window, Workspace& workspace) const = 0;

  /// Asked of the first operation after any crops, whose input is `box` of the source: the largest
  /// of 1, 2, 4 and 8 by which the source could be shrunk while it is decoded.
  [[nodiscard]] virtual int largest_reduction(Rect /*box*/) const { return 1; }

  /// Makes the whole source, shrunk by `factor`, the operation's input.
  virtual void reduce(Rect /*box*/, int /*factor*/) {}

  Size input, output;  ///< Set by the chain.

 protected:
  ~Op() = default;
};

/// An operation that can hand on each row while it is still in the nearest cache.
class StreamingOp : public Op {
 public:
  /// As `run`, for 8-bit grey, RGB or RGBA.
  virtual void stream(const View& in, Rect window, Workspace& workspace, RowSink& sink) const = 0;

 protected:
  ~StreamingOp() = default;
};

/// A change to a finished sample in the batch, in the output's own values. Never destroyed either.
class Retouch {
 public:
  virtual void run(uint8_t* sample, Size size, int channels, const OutputFormat& format,
                   Workspace& workspace) const = 0;

 protected:
  ~Retouch() = default;
};

/// What is to be done to the pixels of one field: operations, which work back from a window of the
/// result to the part of the input that it depends on. A chain is reused, and soon stops
/// allocating.
class Chain {
 public:
  /// Starts from the stored pixels.
  void reset(Role role, Size source, int channels, DType dtype, const Limits& limits);

  /// Starts from the result of `trunk`, which the caller knows by `number`.
  void continue_from(const Chain& trunk, size_t number);

  /// Starts again from `pixels`, which must outlast its use.
  void restart_from(const View& pixels);

  /// This chain's input, if it restarted.
  [[nodiscard]] const std::optional<View>& given() const { return given_; }

  /// The number of the chain whose `transform` makes this one's input, unless that is the source.
  [[nodiscard]] std::optional<size_t> trunk() const { return trunk_; }

  /// Whether it has operations. If not, chains that continue from it take its own input.
  [[nodiscard]] bool computes() const { return !stages_.empty(); }

  [[nodiscard]] Role role() const { return role_; }
  [[nodiscard]] Pixel pixel(const Fill& fill) const { return fill.pixel(role_, dtype_); }

  /// The image's size after the operations so far.
  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] PixelType type() const { return {dtype_, channels_}; }

  /// Appends a change to grey, RGB or RGBA.
  void set_channels(int channels);

  /// Appends a T{args...} whose result has the size `output`.
  template <class T, class... Args>
  void add(Size output, Args&&... args) {
    if (!T::kAnyPixels) require_plain();
    if (!T::kCommutesWithMirror) apply_mirror();
    append(create<T>(std::forward<Args>(args)...), output);
  }

  /// The last operation, if it is a T, so that a step can join its work to that.
  template <class T>
  [[nodiscard]] T* last() {
    return stages_.empty() ? nullptr : dynamic_cast<T*>(stages_.back().op);
  }

  /// Appends a retouch, which runs after the output pass whatever is added later.
  template <class T, class... Args>
  void retouch(Args&&... args) {
    retouches_.push_back(create<T>(std::forward<Args>(args)...));
  }

  /// Keeps `rect`, which must lie inside the image. This costs nothing, and saves decoding.
  void crop(Rect rect);

  /// Flips left and right. This costs nothing if only crops and commuting operations follow.
  void mirror() { mirrored_ = !mirrored_; }

  /// Makes an operation of a flip that would otherwise wait for `write`.
  void apply_mirror();

  /// A size from lengths that may be out of range, or a LimitError. Fractions are dropped.
  [[nodiscard]] Size checked_size(double width, double height) const;

  /// Throws a LimitError if an image of this size may not be held. For an operation that makes its
  /// whole output, whatever the window.
  void require_affordable(Size size) const;

  /// The largest factor by which the source could be shrunk while it is decoded.
  [[nodiscard]] int largest_reduction() const;

  /// Takes a source that is shrunk by `factor`, after `offset` pixels were put before it.
  void reduce(int factor, Size offset);

  /// The part of the input, in its (shrunk) pixels, that `window` of the result depends on.
  Rect resolve(Rect window);

  /// Takes the pixels of `resolve` through the operations.
  View transform(View pixels, Workspace& workspace) const;

  /// As `transform`, but a last operation that can share one pass with writing is left to `write`.
  View prepare(View pixels, const OutputFormat& format, Workspace& workspace) const;

  /// Writes the result of `prepare` into the batch.
  void write(const View& pixels, const OutputFormat& format, uint8_t* into,
             Workspace& workspace) const;

  /// A size or a rectangle of the plan, in this chain's pixels.
  [[nodiscard]] Size scaled(Size size) const {
    return checked_size(1.0 * size.width * scale, 1.0 * size.height * scale);
  }
  [[nodiscard]] Rect scaled(Rect rect) const {
    return {rect.x * scale, rect.y * scale, rect.width * scale, rect.height * scale};
  }

  ValueMap values;  ///< Steps may change it for this image.
  int scale = 1;    ///< How many times as large as the plan's first image this one is.

 private:
  struct Stage {
    Op* op;
    Rect window;
  };
  struct alignas(16) Cell {
    std::array<std::byte, 256> bytes;
  };

  template <class T, class... Args>
  T* create(Args&&... args) {
    static_assert(std::is_trivially_destructible_v<T> && sizeof(T) <= sizeof(Cell));
    if (cells_used_ == cells_.size()) cells_.push_back(std::make_unique<Cell>());
    return new (cells_[cells_used_++].get()) T(std::forward<Args>(args)...);
  }

  void append(Op* op, Size output);
  void require_plain() const;

  /// The number of the stage that is left to `write`, or else the number of stages.
  [[nodiscard]] size_t streamed_stage(const OutputFormat& format) const;
  View run_stages(size_t count, View pixels, Workspace& workspace) const;

  std::vector<std::unique_ptr<Cell>> cells_;
  size_t cells_used_ = 0;
  std::vector<Stage> stages_;
  std::vector<const Retouch*> retouches_;
  Size size_;
  Rect source_box_;  ///< What the crops before the first operation keep.
  std::optional<size_t> trunk_;
  std::optional<View> given_;
  Role role_ = Role::Image;
  int channels_ = 0;
  DType dtype_;
  bool mirrored_ = false;
  uint64_t pixel_limit_ = 0;
};

}  // namespace safeio
