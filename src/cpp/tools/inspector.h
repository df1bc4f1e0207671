#pragma once

#include <span>
#include <vector>

#include "image/decoder.h"
#include "sources/sample_reader.h"

namespace safeio {

/// What an inspector found in some samples. All but `errors` speak of the good ones, in order.
struct Inspection {
  /// One field of the samples, back to back. An encoded image has its size but no bytes.
  struct Column {
    std::vector<uint8_t> bytes;
    std::vector<int64_t> sizes;  ///< In bytes.
  };

  std::vector<int64_t> positions, ids;
  std::vector<Column> columns;
  std::vector<ImageHeader> headers;  ///< Empty unless the first field holds encoded images.
  std::vector<Error> errors;
  std::vector<Notice> notices;  ///< The first of each topic.
};

/// Reads samples for one thread of a checker, and goes on past bad ones.
class Inspector {
 public:
  /// With `decode`, images are decoded in full; without, only their headers are read.
  Inspector(const Source& source, bool decode)
      : source_(source), decode_(decode), reader_(source), decoder_(source.limits()) {}

  Inspection inspect(std::span<const int64_t> positions);

 private:
  void add(int64_t position, Inspection& found);

  const Source& source_;
  bool decode_;
  SampleReader reader_;
  Decoder decoder_;
};

}  // namespace safeio
