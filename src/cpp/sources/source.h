#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/dtype.h"
#include "base/limits.h"
#include "errors/error.h"

namespace safeio {

/// One named part of every sample.
struct Field {
  /// As the first entry of `shape`: that axis has a different length in each sample.
  static constexpr int64_t kVarying = -1;

  std::string name;
  DType dtype;
  std::vector<int64_t> shape;
  bool encoded_image = false;  ///< Bytes of varying length that hold an image file.

  [[nodiscard]] bool varies() const { return !shape.empty() && shape[0] == kVarying; }

  /// The bytes of a sample or, if the field varies, of one step along its first axis.
  [[nodiscard]] size_t unit_bytes() const {
    size_t bytes = dtype.size;
    for (const int64_t side : shape) bytes *= side == kVarying ? 1 : static_cast<size_t>(side);
    return bytes;
  }
};

/// Bytes that are stored just as they are delivered, and can wait until their place is known.
struct Deferred {
  size_t size = 0;
  /// Copies them from storage. Any thread may call it while the source lives. It throws no error
  /// that could be skipped.
  std::function<void(uint8_t* into)> fetch;
};

/// A box within a field of fixed shape: a start and a length for each of its axes.
struct Region {
  static constexpr size_t kMostAxes = 4;
  std::array<int64_t, kMostAxes> start{}, count{};
};

/// Reads a region of the sample in hand, in C order. It is valid until the reader's next `read`, on
/// that thread, and throws as `read` does.
using RegionReader = std::function<void(const Region& region, uint8_t* into)>;

/// The image that a sample's boxes and keypoints were drawn on, as its annotations state it.
struct Frame {
  double width = 0, height = 0;
  bool fractions = false;  ///< Whether they are fractions of the upright image, of whatever size.
};

/// One field of the sample being read.
struct Value {
  /// Set by the caller for a field of fixed shape: the reader writes `unit_bytes()` bytes here.
  /// It is usually the sample's place in the batch, and is aligned for the field's type.
  uint8_t* into = nullptr;
  /// Set by the reader for a field that varies: whole units, valid until its next `read`.
  Bytes bytes;
  /// May be set by the caller, empty, for a field that varies. The reader may then fill it in
  /// place of `bytes`, which spares two copies.
  Deferred* deferred = nullptr;
  /// May be set by the caller, empty, for a field of fixed shape that it will crop. The reader may
  /// then set it, and leave `into` unwritten.
  RegionReader* regions = nullptr;
};

struct Sample {
  std::vector<Value> values;    ///< One for each field.
  int64_t id = 0;               ///< Starts as the position; readers put a numeric key here.
  std::vector<Notice> notices;  ///< Readers may append.
  std::optional<Frame> frame;   ///< Readers may set it.
};

/// One thread's access to a source, with that thread's buffers. It must not outlive the source.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Fills `sample`, or throws an Error; callers add the source's `locate(position)` to it.
  virtual void read(int64_t position, Sample& sample) = 0;

  /// An optional short cut for sources whose fields all have fixed shapes: reads all `positions`
  /// into consecutive rows from each value's `into`. If it returns false or throws a skippable
  /// error, the caller reads them one by one.
  virtual bool read_many(std::span<const int64_t> /*positions*/, Sample& /*first*/) {
    return false;
  }

  /// Called on an I/O thread, while storage is slow, for a sample that some other reader will be
  /// asked for: tells `File::will_need` all the ranges that `read` will take.
  virtual void will_need(int64_t /*position*/) {}
};

/// Random access to samples. Every member is safe to call from any thread, and after a fork.
class Source {
 public:
  explicit Source(const Limits& limits) : limits_(limits) {}
  virtual ~Source() = default;

  [[nodiscard]] virtual int64_t size() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Reader> reader() const = 0;

  /// Where a sample is stored. It may read the disk, but throws no Error.
  [[nodiscard]] virtual Location locate(int64_t position) const = 0;

  /// Throws a ConfigError unless the source has a sample there.
  void require_position(int64_t position) const {
    if (position >= 0 && position < size()) return;
    throw Error(ErrorKind::Config, cat("position ", position, " is outside a source of ",
                                       with_commas(size()), " samples"));
  }

  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }

  /// What was noticed on opening.
  [[nodiscard]] const std::vector<Notice>& notices() const { return notices_; }

 protected:
  std::vector<Field> fields_;
  std::vector<Notice> notices_;

 private:
  Limits limits_;
};

}  // namespace safeio
