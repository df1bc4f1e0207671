#pragma once

// The two of Caffe's protocol buffers that hold data: Datum and BlobProto.

#include <array>
#include <optional>
#include <vector>

#include "base/bytes.h"

namespace safeio::lmdb {

enum class Holding : uint8_t { Encoded, Pixels, Floats };

struct Datum {
  /// Throws unless the message is a Datum that fits its sizes. It must outlive this.
  explicit Datum(Bytes message);

  /// Writes the floats, of which there are as many as `shape` says.
  void copy_floats(uint8_t* into) const;

  Holding holding = Holding::Pixels;
  std::array<int64_t, 3> shape{};  ///< Channels, height and width. An encoded one needs none.
  Bytes data;
  int64_t label = 0;
  uint64_t floats = 0;

 private:
  Bytes message_;
};

/// Where a Datum's `data` ends, if `start` shows that. Only its sizes come before it.
std::optional<uint64_t> end_of_data(Bytes start);

/// The label among some of a Datum's fields.
int64_t label_among(Bytes fields);

struct Blob {
  std::vector<int64_t> shape;
  std::vector<float> values;  ///< As many as `shape` says.
};

Blob parse_blob(Bytes message);

}  // namespace safeio::lmdb
