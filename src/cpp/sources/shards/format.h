#pragma once

// A shard is a file of samples, one after the other, with no index of its own. A `Format` knows one
// way to store them. Everything else in this folder serves all formats alike.

#include <string>

#include "base/limits.h"
#include "errors/error.h"
#include "sources/shards/index.h"
#include "sources/shards/window.h"

namespace safeio::shards {

/// How a part's bytes are to be understood.
enum class Coding : uint8_t {
  Unknown,  ///< A file whose name says nothing that we know.
  Image,
  Text,
  Number,  ///< An integer in ASCII.
  Npy,
  // The lists of a tf.train.Feature.
  NoList,
  BytesList,
  FloatList,
  Int64List
};

/// A member of a tar, or a feature of an Example.
struct Part {
  std::string name;
  Coding coding = Coding::Unknown;
  uint64_t offset = 0, size = 0;
};

struct Record {
  std::string key;
  std::vector<Part> parts;
};

class Format {
 public:
  /// For messages.
  struct Words {
    const char* file;  ///< As in "expected a tar archive".
    const char* part;  ///< As in "the sample has no member".
    const char* bad_framing;
    const char* missing_part;  ///< What to do about one.
  };

  virtual ~Format() = default;

  [[nodiscard]] virtual Words words() const = 0;
  [[nodiscard]] virtual bool has_keys() const = 0;

  /// Whether a file with these first bytes is of this format, and has no damage there.
  [[nodiscard]] virtual bool starts(Bytes start) const = 0;

  /// Finds every sample and damaged span from `offset` on.
  [[nodiscard]] virtual Index scan(Window& window, uint64_t offset, const Limits& limits) const = 0;

  /// The index in a sidecar, if that is well formed and suits a shard of `size` bytes.
  [[nodiscard]] virtual std::optional<Index> parse_sidecar(Bytes sidecar, uint64_t size) const = 0;
  [[nodiscard]] virtual std::string sidecar(const Index& index) const = 0;

  /// The most bytes that usually follow the last sample.
  [[nodiscard]] virtual uint64_t longest_trailer() const = 0;

  /// Lists the parts of the one sample in `span`, or throws. It sets the key as early as it can.
  virtual void parse(Window& window, const Span& span, const Limits& limits,
                     Record& record) const = 0;
};

/// WebDataset: neighbouring members of a tar archive, with one name but for the extension.
const Format& tar_format();

/// tf.train.Example in TFRecord's frames.
const Format& tfrecord_format();

/// The error for a sample that isn't where its index says.
struct Misplaced : Error {
  explicit Misplaced(std::string cause)
      : Error(ErrorKind::Format, std::move(cause),
              "if the shard was changed, remake its sidecar with `safeio index --force`; if not, "
              "copy the shard again") {}
};

}  // namespace safeio::shards
